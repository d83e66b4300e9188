-- Notes each item that is done or dead, in the list `endings`. History makes events of those when
-- someone reads. Making them at once would add half to the cost of a plain item, and on a busy
-- queue most would be dropped unread.

-- An entry is the result, the time, waitedMs, ranMs, attempts, the group and the error; then the key.
Endings.HEAD = '>BI6I6I6I3Bc0I2c0'
Endings.DONE = 0
Endings.SUPERSEDED = 1
Endings.DEAD = 2

-- Keys and errors keep one byte more, which tells that they were longer.
Endings.MOST_TEXT_BYTES = 256
Endings.LIFE_MS = '86400000'

local settings, numbers, entries = Queue.settings, Tally.numbers, {}
Endings = { kept = settings.noHistory and 0 or settings.history or 1000 }

-- Notes keys[first] to keys[last], which have ended alike.
function Endings.note(keys, first, last, result, waited_ms, ran_ms, attempts, group, error_text)
    local head = struct.pack(Endings.HEAD, result, (Queue.now - Queue.skew) / 1000, waited_ms,
        ran_ms, attempts, #group, group, #error_text, error_text)
    local before = #entries - first + 1
    for i = first, Endings.kept > 0 and last or 0 do
        local key = keys[i]
        entries[before + i] = head
            .. (#key > Endings.MOST_TEXT_BYTES and key:sub(1, Endings.MOST_TEXT_BYTES + 1) or key)
    end
    numbers[Tally.ENDINGS] = numbers[Tally.ENDINGS] + last - first + 1
    Queue.has_endings = true
end

-- Returns the tally, for `meta`. A list of the wrong type is dropped, and readers see a gap.
function Endings.write()
    if #entries > 0 then
        local list, kept = Keys.stem .. 'endings', Endings.kept
        local length = redis.pcall('RPUSH', list, unpack(entries))
        if type(length) == 'table' then
            redis.call('UNLINK', list)
        elseif length == #entries then
            redis.pcall('PUBLISH', string.sub(Keys.stem, 1, -2) .. '~', '')
        elseif length > kept + kept / 8 then
            redis.call('LTRIM', list, Keys.text(-kept), '-1')
        end
        redis.call('PEXPIRE', list, Endings.LIFE_MS)
        entries = {}
    end
    return cmsgpack.pack(numbers)
end
