-- Opens the board of a script that appends, and finds out what else it has.
-- include board/lua/lib/writing.lua

log = open_log()

-- A mark is drawn with a digit first. Letters before that tell later scripts, at no cost, that the
-- board is finite (f), that --forget has given its keys an expiry (e), or else that it has presence
-- (p), writers (w) or both (pw).
local letters = string.match(log.head, '%-(%l+)')
local is_expiring = letters == 'e'
local writers_ms = (letters == 'w' or letters == 'pw') and (remaining_ms('writers') or 0)
log.has_presence = letters == 'p' or letters == 'pw'
log.has_writers = writers_ms and writers_ms ~= -2

-- Whether this write needs all the keys, to make presence and writers outlast its events.
local function has_keys_to_renew()
    return log.has_presence and (remaining_ms('deadlines') or 0) < ARGV[2] + SPARE_MS / 2
        or log.has_writers and writers_ms < ARGV[2] + SPARE_MS / 2
end

-- Most appends do not name this key, or a cluster would hold them up while it moves their slot. It
-- holds up all calls on a board that has no keys, so here the key is within reach.
local function has_tombstone()
    return redis.call('EXISTS', string.sub(seq_key, 1, -#'seq' - 1) .. 'gone') == 1
end
