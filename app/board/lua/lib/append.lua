-- Appending, with both guards.
-- KEYS: all of a board's
-- ARGV: channel, TTL in ms, the most events kept, the most bytes kept, mark, ifSeq or '',
--       idempotency key's digest or '', the batch's digest, `by` or '', then each event's data
-- Returns: 'stored' or 'replayed' and the first number; 'conflict' and the next number;
--          'too_large' and the bytes needed; or 'mismatch'
-- include board/lua/lib/log.lua
-- include board/lua/lib/replies.lua
-- include redis/lua/lib/clock.lua
-- include redis/lua/lib/notify.lua

local max_events, max_bytes = tonumber(ARGV[3]), tonumber(ARGV[4])
local mark, if_seq = ARGV[5], ARGV[6]
local by = ARGV[9] ~= '' and '"by":' .. ARGV[9] .. ',' or ''
local DATA = 9
local MOST_DROPPED = 20000

-- Each new answer clears out more old ones than it adds.
local function remember_answer(seq, now)
    local horizon = now - REMEMBER_MS
    local old = redis.call('ZRANGE', reply_times_key, 0, horizon, 'BYSCORE', 'LIMIT', 0, 16)
    if #old > 0 then
        redis.call('ZREM', reply_times_key, unpack(old))
        redis.call('HDEL', replies_key, unpack(old))
    end
    redis.call('HSET', replies_key, once, string.format('%d %s', seq, fingerprint))
    redis.call('ZADD', reply_times_key, now, once)
    redis.call('PEXPIRE', replies_key, REMEMBER_MS)
    redis.call('PEXPIRE', reply_times_key, REMEMBER_MS)
end

-- Only after Redis has lost the marks key.
local function measure_list()
    local bytes = 0
    for index = 0, redis.call('LLEN', events_key) - 1, 1000 do
        for _, event in ipairs(redis.call('LRANGE', events_key, index, index + 999)) do
            bytes = bytes + #event
        end
    end
    return bytes
end

-- The next number, the cursor before the first event kept, and the bytes kept.
local function open_log()
    local next_seq, head, _, listed = read_head()
    if not listed then
        -- Expiry runs no script, so this is where the last event becomes the last one dropped.
        return next_seq, head, 0
    end
    read_counter()
    local last, dropped, bytes = read_marks()
    return next_seq, dropped or '0', last == head and bytes or measure_list()
end

-- Numbers go through %d because Lua's own conversion keeps only 14 digits.
local function make_events(count, seq, time)
    local middle = ',"time":' .. time .. ',"cursor":"'
    local before_data = '-' .. mark .. '",' .. by .. '"data":'
    local events, bytes, number = {}, 0, string.format('%d', seq)
    for i = 1, count do
        local following = string.format('%d', seq + i)
        local data = ARGV[DATA + i]
        events[i] = '{"seq":' .. number .. middle .. following .. before_data .. data .. '}'
        bytes = bytes + #events[i]
        number = following
    end
    return events, bytes, number
end

-- If the caps were just lowered a long way, later appends finish the job.
local function drop_oldest(count, length, bytes, dropped)
    local floor = math.max(count, length - MOST_DROPPED)
    while length > floor and (length > max_events or bytes > max_bytes) do
        local surplus = math.max(math.min(length - max_events, length - floor, 1000), 1)
        local gone = redis.call('LPOP', events_key, string.format('%d', surplus))
        for i = 1, surplus do
            bytes = bytes - #gone[i]
        end
        length = length - surplus
        dropped = string.match(gone[surplus], '^{"seq":%d+,"time":%d+,"cursor":"([%w-]+)"') or '0'
    end
    return math.max(bytes, 0), dropped
end

-- `last_check` may refuse by returning an answer. Nothing fails after it, so it may also write.
local function append(count, last_check)
    local now = now_ms()
    local earlier = once ~= '' and earlier_answer(now)
    if earlier then
        return earlier
    end
    local seq, dropped, bytes = open_log()
    if if_seq ~= '' and tonumber(if_seq) ~= seq then
        return { 'conflict', seq }
    end
    local time = string.format('%d', now)
    local events, added_bytes, next_seq = make_events(count, seq, time)
    if added_bytes > max_bytes then
        return { 'too_large', added_bytes }
    end
    local refusal = last_check and last_check()
    if refusal then
        return refusal
    end

    local length = redis.call('RPUSH', events_key, unpack(events))
    bytes, dropped = drop_oldest(count, length, bytes + added_bytes, dropped)
    redis.call('PEXPIRE', events_key, ARGV[2])
    local marks = string.format('%s-%s %s %d %s', next_seq, mark, dropped, bytes, time)
    redis.call('MSET', seq_key, next_seq, marks_key, marks)
    if once ~= '' then
        remember_answer(seq, now)
    end
    notify(ARGV[1])
    return { 'stored', seq }
end
