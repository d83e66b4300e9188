-- Makes the events of the board QUEUE~ from the list that Endings keeps.

local STEP_ENTRIES = 1000
local RESULTS = {
    [Endings.DONE] = '"done"',
    [Endings.SUPERSEDED] = '"done","superseded":true',
    [Endings.DEAD] = '"dead"',
}

local function encode_key(key)
    local start, is_cut = Text.cut(key, Endings.MOST_TEXT_BYTES)
    local member = Text.is_utf8(start) and '"key":' .. Text.quote(start)
        or '"keyBase64":"' .. Text.base64(string.sub(key, 1, Endings.MOST_TEXT_BYTES)) .. '"'
    return is_cut and member .. ',"cut":true' or member
end

local function add_event(board, entry)
    local result, time, waited_ms, ran_ms, attempts, group, error_text, at =
        struct.unpack(Endings.HEAD, entry)
    local data = string.format(
        '{%s,"group":%s,"result":%s,"attempts":%d,"waitedMs":%d,"ranMs":%d%s}',
        encode_key(string.sub(entry, at)), group == '' and 'null' or Text.quote(group),
        RESULTS[result], attempts, waited_ms, ran_ms, result ~= Endings.DEAD and ''
            or ',"error":' .. Text.quote((Text.cut(error_text, Endings.MOST_TEXT_BYTES))))
    Board.add(board, data, nil, time)
end

local function count_entries()
    return tonumber(redis.pcall('LLEN', Keys.stem .. 'endings')) or 0
end

-- The events take their numbers from the tally, so that a reader is told of any that were dropped
-- before they were made. They also take over the list's expiry.
local function move_entries(board, length)
    local list, waiting = Keys.stem .. 'endings', math.min(length, Endings.kept)
    local first_seq = math.max(Tally.numbers[Tally.ENDINGS] - waiting, 0)
    local life_ms, first = redis.call('PTTL', list), length - waiting
    local entries = redis.call('LRANGE', list, first, first + STEP_ENTRIES - 1)
    if board.seq ~= first_seq then
        Board.restart(board, first_seq)
    end
    for _, entry in ipairs(entries) do
        if not pcall(add_event, board, entry) then
            Board.restart(board, board.seq + 1) -- a damaged entry leaves a gap
        end
    end
    redis.call('LTRIM', list, first + #entries, -1)
    return life_ms
end

-- One step, which also drops what a lower setting no longer keeps. It writes at once, and leaves
-- the rest of the queue alone. Returns whether there is more to do.
function History.update()
    local length = Endings.kept > 0 and count_entries() or 0
    if length == 0 and Board.count('') <= Endings.kept then
        return false
    end
    local board = Board.open('', Endings.kept)
    local life_ms = length > 0 and move_entries(board, length) or Board.life_ms('')
    Board.save(board, life_ms > 0 and life_ms or tonumber(Endings.LIFE_MS))
    return count_entries() > 0 or Board.count('') > Endings.kept
end

function History.remove()
    Suffixes.unlink('endings')
    Board.remove('')
end
