-- The boards of a queue: its history, which has the key '', and the logs of its jobs. They are
-- written by the boards' own code. What is done to one is kept in its table until Board.save.

Board = { max_bytes = (struct.unpack('>I5', ARGV[1], Queue.BOARD_FIELDS_AT)) }
local drawn_mark = struct.unpack('c13', ARGV[1], Queue.BOARD_FIELDS_AT + 5)

-- At most; an event is its data and this.
Board.ENVELOPE_BYTES = 80

local function stem_of(key)
    return string.sub(Keys.stem, 1, -2) .. '~' .. key
end

local function keys_of(key)
    local stem = stem_of(key)
    return stem .. '-seq', stem .. '-events', stem .. '-marks'
end

-- The boards' code takes its board from KEYS and ARGV, so each board has an instance of it.
local function load(KEYS, ARGV)
-- include board/lua/lib/expiry.lua
-- include board/lua/lib/writing.lua

    return log, function(board, life_ms)
        local own_mark = board.terms and 'f' .. drawn_mark or drawn_mark
        if board.first_seq then
            redis.call('UNLINK', seq_key, events_key, marks_key)
            local start = string.format('%d-%s', board.first_seq, own_mark)
            start = cursor_before(board.first_seq, (board.first_seq > 0 or board.terms) and start)
            log = { seq = board.first_seq, head = start, dropped = start, bytes = 0 }
        end
        log.terms, log.time, ARGV[2] = board.terms, log.time or now, life_ms
        if #board.added > 0 then
            push(make_batch(board.added, 1, own_mark, ''))
        end
        if log.terms and life_ms then
            log.terms.deadline = now + life_ms
        elseif not log.terms then
            drop_oldest(redis.call('LLEN', events_key), { events = {}, bytes = 0 })
        end
        save_marks()
        if life_ms then
            expire_board(now, life_ms, true)
        end
        notify(ARGV[1])
    end
end

-- No user can purge such a board, and damage to one must not stop its queue. So it is dropped, and
-- its readers are told to reload.
local function load_or_drop(key, max_events)
    local seq_key, events_key, marks_key = keys_of(key)
    local keys = { seq_key, events_key, marks_key, false } -- the last would be a tombstone
    local words = { stem_of(key), false, max_events, Board.max_bytes }
    local is_sound, log, write = pcall(load, keys, words)
    if is_sound then
        return log, write
    elseif string.find(type(log) == 'table' and log.err or log, '^DAMAGED') then
        Board.remove(key)
    end
    return load(keys, words)
end

-- A board has `seq`, the next number; its `bytes`; and `terms`, if it is finite.
function Board.open(key, max_events)
    local log, write = load_or_drop(key, max_events)
    return {
        key = key, seq = log.seq, bytes = log.bytes, terms = log.terms, write = write,
        added = { members = {}, times = {} },
    }
end

-- Drops all that the board has. No earlier cursor will be taken for one of the new board.
function Board.restart(board, seq, terms)
    board.first_seq, board.seq, board.bytes, board.terms = seq, seq, 0, terms
    board.added = { members = {}, times = {} }
end

-- `members` go in the envelope. Without a `time` it is now.
function Board.add(board, data, members, time)
    local added, count = board.added, #board.added + 1
    added[count], added.members[count], added.times[count] = data, members, time
    board.seq, board.bytes = board.seq + 1, board.bytes + #data + Board.ENVELOPE_BYTES
end

-- With `life_ms`, the whole board vanishes after that long.
function Board.save(board, life_ms)
    board.write(board, life_ms)
end

function Board.wake_readers(key)
    redis.pcall('PUBLISH', stem_of(key), '')
end

function Board.remove(key)
    if redis.call('UNLINK', keys_of(key)) > 0 then
        Board.wake_readers(key)
    end
end

function Board.count(key)
    return tonumber(redis.pcall('LLEN', (select(2, keys_of(key))))) or math.huge
end

function Board.life_ms(key)
    return redis.call('PTTL', (keys_of(key)))
end

-- With `is_place_only`, the events keep their own expiry.
function Board.expire(key, ms, is_place_only)
    local seq_key, events_key, marks_key = keys_of(key)
    for _, name in ipairs({ seq_key, marks_key, not is_place_only and events_key or nil }) do
        redis.call('PEXPIRE', name, Keys.text(ms))
    end
end
