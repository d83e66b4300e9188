#!lua flags=no-writes
-- Reads events from a cursor.
-- KEYS: seq, events, marks
-- ARGV: from ('', 'now', '-N', 'SEQ' or 'SEQ-MARK'), the most events, the most bytes, the gate's
--       allowance, and letters: s if the most bytes hold for the first event too, t for the time
-- Returns: reason to reload or '', head cursor, next number, time of the last event, the rarities
--          below; and unless there is a reason: first number, cursor before it, events, and the
--          size of an event that did not fit
-- include board/lua/lib/replaced.lua
-- include board/lua/lib/extent.lua
-- include redis/lua/lib/clock.lua

local from, letters = ARGV[1], ARGV[5]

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
        return seq == read_first_seq()
            and cursor_before(seq, (seq > 0 or terms) and select(2, read_marks()))
    end
    local found, _, cursor = envelope(before)
    if found ~= seq - 1 then
        damaged(events_key)
    end
    return cursor
end

-- Most boards have no deadlines, and naming an absent key in KEYS would hold up every poll while a
-- cluster moves the slot. Redis may refuse to look then, so the reader is to ask again in a second.
local function first_deadline()
    local key = string.sub(seq_key, 1, -#'seq' - 1) .. 'deadlines'
    local first = redis.pcall('ZRANGE', key, '0', '0', 'WITHSCORES')
    if first.err and string.find(first.err, 'WRONGTYPE', 1, true) then
        damaged(key)
    end
    return first.err and now_ms() + 1000 or first[2]
end

-- The time, when a key of the state expires, a finite board's terms, and whether to renew it.
local function rarities()
    local deadline = next_seq > 0 and first_deadline()
    if deadline or terms or string.find(letters, 't', 1, true) then
        return { now_ms(), tonumber(deadline) or -1, terms_reply(), renewal_is_due() or false }
    end
    return false
end

local start, marked = resolve()
local cursor = start <= next_seq and cursor_at(start)
local reason = start > next_seq and 'ahead'
    or not cursor and 'expired'
    or marked and cursor ~= from and 'reset'
if reason then
    return { reason, head, next_seq, last_time or false, rarities() }
elseif start == next_seq or ARGV[2] == '0' then
    return { '', head, next_seq, last_time or false, rarities(), start, cursor }
elseif start == next_seq - 1 and #last_event <= math.min(tonumber(ARGV[3]), 16384) then
    return { '', head, next_seq, last_time, rarities(), start, cursor, { last_event } }
end

-- Most polls have ended by here, and need not pay for defining these.
-- include board/lua/lib/range.lua
local events, next_size = read_events(start, math.min(tonumber(ARGV[2]), next_seq - start))
return { '', head, next_seq, last_time, rarities(), start, cursor, events, next_size }
