-- Work on any number of keys is done in steps, so that no script holds Redis for long.

-- Keys and records are read CHUNK at a time, which at their largest is about a megabyte.
Step.CHUNK = 128
Step.MOST_KEYS = 1000
local CHUNK, MOST_KEYS, MOST_BYTES = Step.CHUNK, Step.MOST_KEYS, 768 * 1024

-- Calls `fetch` with how many members have been read, the last of them, and how many more to give.
-- Returns one step's worth but at most `most`, and whether others follow them.
local function gather(most, fetch)
    local members, bytes = {}, 0
    repeat
        local wanted = math.min(CHUNK, most + 1 - #members)
        local chunk = fetch(#members, members[#members], wanted)
        for _, member in ipairs(chunk) do
            if #members == most or bytes > MOST_BYTES / 4 then
                return members, true
            end
            members[#members + 1], bytes = member, bytes + #member
        end
    until #chunk < wanted
    return members, false
end

-- The first members of a set that are scored up to `high`.
function Step.by_score(set, high, most)
    return gather(most or MOST_KEYS, function(count, _, wanted)
        return Keys.call('ZRANGE', set, '-inf', high, 'BYSCORE', 'LIMIT', count, wanted)
    end)
end

function Step.by_name(set, low, high, most)
    return gather(most or MOST_KEYS, function(_, last, wanted)
        local start = last and '(' .. last or low
        return Keys.call('ZRANGE', set, start, high, 'BYLEX', 'LIMIT', 0, wanted)
    end)
end

-- The keys in a range of a group's lines.
function Step.in_lines(group, low, high)
    local members, more = Step.by_name('lines', low, high)
    return Lines.keys_of(group, members), more
end

-- Calls `visit` with the item of each key, until it returns true to stop short of that key, or the
-- records have filled a step. Returns how many keys are done.
function Step.for_each_item(keys, is_tolerant, visit)
    local bytes = 0
    for first = 1, #keys, CHUNK do
        local chunk = { unpack(keys, first, math.min(first + CHUNK - 1, #keys)) }
        for i, item in ipairs(Record.fetch(chunk, is_tolerant)) do
            if bytes > MOST_BYTES or visit(item) then
                return first + i - 2
            end
            -- A value that is kept apart is not read, but may have to be freed.
            bytes = bytes + #(item.record or '') + Record.bytes_apart(item) / 32
        end
    end
    return #keys
end
