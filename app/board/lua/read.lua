#!lua flags=no-writes
-- Reads events from a cursor.
-- KEYS: seq, events, marks, deadlines
-- ARGV: from ('', 'now', '-N', 'SEQ' or 'SEQ-MARK'), the most events, the most bytes, the gate's
--       allowance, '1' if the most bytes hold for the first event too
-- Returns: reason to reload or '', head cursor, next number, ms since the last event or -1,
--          ms until a key of the state expires or -1, a finite board's terms, whether to renew it;
--          and unless there is a reason: first number, cursor before it, events, and the size of
--          an event that did not fit
-- include board/lua/lib/extent.lua
-- include board/lua/lib/steps.lua
-- include redis/lua/lib/allowance.lua
-- include redis/lua/lib/clock.lua

local from, limit, byte_limit = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

-- Counted from the tail, where most readers are. Redis is slow to format a Lua number itself.
local function index_of(seq)
    return string.format('%d', seq - next_seq)
end

-- The number to start at, and whether `from` also says which event came before it.
local function resolve()
    if from == head then
        return next_seq
    elseif from == '' then
        return terms and 0 or read_first_seq()
    elseif from == 'now' then
        return next_seq
    end
    local sign, number, dash = string.match(from, '^(-?)(%d+)(-?)')
    if sign == '-' then
        return math.max(read_first_seq(), next_seq - number)
    end
    return tonumber(number), dash == '-'
end

-- Nil if event `seq` is no longer kept.
local function cursor_at(seq)
    if seq == next_seq then
        return head
    end
    local before = last_event and redis.call('LINDEX', events_key, index_of(seq - 1))
    if not before then
        return seq == read_first_seq() and cursor_before(seq, seq > 0 and select(2, read_marks()))
    end
    local found, _, cursor = envelope(before)
    if found ~= seq - 1 then
        damaged(events_key)
    end
    return cursor
end

-- A long page that will not be a small reply is given up before anything is loaded for it.
local function choose_step(wanted, allowance)
    if wanted <= 3 then
        return 2
    end
    local length = redis.call('LLEN', events_key)
    local marks = tostring(redis.pcall('GET', marks_key))
    local list_bytes = tonumber(string.match(marks, '^%S+ %S+ (%d+)'))
    if not list_bytes then
        return math.ceil(length / 65536)
    elseif wanted > 64 then
        afford(math.min(wanted * list_bytes / length, byte_limit), allowance)
    end
    return safe_step(list_bytes, length)
end

-- Events `first` to `last`. The newest has been loaded already.
local function load_events(first, last)
    if first == next_seq - 1 then
        return { last_event }
    end
    local part = redis.call('LRANGE', events_key, index_of(first), index_of(last))
    return #part > 0 and part or damaged(events_key)
end

local function read_events(seq, wanted)
    local allowance, is_strict = tonumber(ARGV[4]), ARGV[5] == '1'
    local events, count, bytes, step = {}, 0, 0, choose_step(wanted, allowance)
    while count < wanted do
        local part = load_events(seq + count, seq + math.min(count + step, wanted) - 1)
        for i = 1, #part do
            local size = #part[i]
            if bytes + size > byte_limit and (count > 0 or is_strict) then
                afford(bytes, allowance)
                return events, size
            end
            count, bytes = count + 1, bytes + size
            events[count] = part[i]
        end
        afford(bytes, allowance)
    end
    return events
end

local function reply(reason, ...)
    local now, deadline = now_ms(), checked('ZRANGE', KEYS[4], '0', '0', 'WITHSCORES')[2]
    local idle_ms = last_time and math.max(now - last_time, 0) or -1
    local expiry_in = deadline and math.max(deadline - now, 0) or -1
    local renews = renewal_is_due() or false
    return { reason, head, next_seq, idle_ms, expiry_in, terms_reply(), renews, ... }
end

local start, marked = resolve()
if start > next_seq then
    return reply('ahead')
end
local cursor = cursor_at(start)
if not cursor then
    return reply('expired')
elseif marked and cursor ~= from then
    return reply('reset')
elseif start == next_seq then
    return reply('', start, cursor)
end
return reply('', start, cursor, read_events(start, math.min(limit, next_seq - start)))
