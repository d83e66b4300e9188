-- Work on any number of keys is done in steps, so that no script holds Redis for long.
-- include queue/lua/lib/item.lua
-- include queue/lua/lib/budget.lua

local STEP_KEYS, STEP_BYTES = 1000, 768 * 1024

-- Calls `fetch` with how many members have been read and the last of them, for up to CHUNK more.
-- Returns one step's worth, and whether there may be more.
local function gather(fetch)
    local members, bytes = {}, 0
    repeat
        local chunk = fetch(#members, members[#members])
        for _, member in ipairs(chunk) do
            if #members == STEP_KEYS or bytes > STEP_BYTES / 4 then
                return members, true
            end
            members[#members + 1], bytes = member, bytes + #member
        end
    until #chunk < CHUNK
    return members, false
end

local function gather_scored(set, low, high)
    return gather(function(count)
        return read('ZRANGE', set, low, high, 'BYSCORE', 'LIMIT', count, CHUNK)
    end)
end

-- Calls `visit` with the number and the item of each key, until it returns true to stop short of
-- that key, or the records have filled a step. Returns how many keys are done.
local function for_each_item(keys, visit)
    local bytes = 0
    local function stops_at(number, state, key, record, ...)
        -- A value that is kept apart is not read, but may have to be freed.
        bytes = bytes + (record and #record or 0) + state.apart_size / 32
        return visit(number, state, key, record, ...)
    end
    for first = 1, #keys, CHUNK do
        for i, record in ipairs(Item.fetch(keys, first, math.min(CHUNK, #keys - first + 1))) do
            local number = first + i - 1
            if bytes > STEP_BYTES or stops_at(number, open(keys[number], record)) then
                return number - 1
            end
        end
    end
    return #keys
end
