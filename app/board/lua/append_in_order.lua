#!lua
-- Appends for a producer, or with a tag, and records that in the same step.
-- KEYS: all of a board's
-- ARGV: as for an append; then the producer or '', its epoch, its batch's number, the tag or ''
-- Returns: as an append does, with the producer's last number after 'replayed'; or 'stale' and its
--          epoch, 'gap' and the number due, 'late_start', or 'behind'
-- include board/lua/lib/append.lua

local writers_key = KEYS[8]
local producer, tag = ARGV[EXTRA + 1], ARGV[EXTRA + 4]
local epoch, seq = tonumber(ARGV[EXTRA + 2]), tonumber(ARGV[EXTRA + 3])
local MOST_PRODUCERS = 4096

-- The epoch and number of the producer's last batch; nothing if it is not known.
local function read_producer()
    local text = checked('HGET', writers_key, '.' .. producer)
    if text then
        local last_epoch, last_seq = string.match(text, '^(%d+) (%d+) %d+$')
        return tonumber(last_epoch or damaged(writers_key)), tonumber(last_seq)
    end
end

local function check_producer()
    local last_epoch, last_seq = read_producer()
    if last_epoch and epoch < last_epoch then
        return answer('stale', last_epoch)
    elseif last_epoch and epoch > last_epoch then
        return seq > 0 and answer('late_start')
    elseif last_epoch and seq <= last_seq then
        return answer('replayed', last_seq)
    end
    local due = last_epoch and last_seq + 1 or 0
    return seq > due and answer('gap', due)
end

-- Only the very batch that closed the board may be repeated.
local function answer_after_close()
    local last_epoch, last_seq = read_producer()
    local is_closer = redis.call('HGET', writers_key, 'closer') == producer
    return is_closer and epoch == last_epoch and seq == last_seq and answer('replayed', seq)
        or answer('closed')
end

-- Lua's own comparison follows the locale that Redis was started in.
local function sorts_after(text, other)
    for i = 1, math.min(#text, #other) do
        if string.byte(text, i) ~= string.byte(other, i) then
            return string.byte(text, i) > string.byte(other, i)
        end
    end
    return #text > #other
end

-- A quarter at a time, so that few appends pay for the sorting.
local function forget_quietest_producers()
    local fields, producers, times = redis.call('HGETALL', writers_key), {}, {}
    for i = 1, #fields, 2 do
        if string.sub(fields[i], 1, 1) == '.' then
            producers[#producers + 1] = fields[i]
            times[fields[i]] = tonumber(string.match(fields[i + 1], '%d+$')) or 0
        end
    end
    table.sort(producers, function(a, b)
        return times[a] < times[b]
    end)
    redis.call('HDEL', writers_key, unpack(producers, 1, MOST_PRODUCERS / 4))
end

local function record_producer()
    local record = string.format('%d %d %d', epoch, seq, now)
    local is_new = redis.call('HSET', writers_key, '.' .. producer, record) == 1
    if is_new and redis.call('HLEN', writers_key) > MOST_PRODUCERS then
        forget_quietest_producers()
    end
    if closes then
        redis.call('HSET', writers_key, 'closer', producer)
    end
end

local function check_tag_and_record()
    if tag ~= '' then
        if not sorts_after(tag, checked('HGET', writers_key, 'tag') or '') then
            return answer('behind')
        end
        redis.call('HSET', writers_key, 'tag', tag)
    end
    if producer ~= '' then
        record_producer()
    end
    if not log.terms then
        redis.call('PEXPIRE', writers_key, WEEK_MS)
    end
end

-- A batch that was stored must be known for that even when there would be no room for it now.
if producer ~= '' then
    local refusal = log.terms and log.terms.closed and answer_after_close()
        or check_board(given_count)
        or check_producer()
    if refusal then
        return refusal
    end
end
return append(given_events(), check_tag_and_record)
