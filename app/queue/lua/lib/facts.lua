-- What those who look at an item want to know of it.
-- include queue/lua/lib/item.lua

local function open_one(key)
    return open(key, read('HGET', 'items', key))
end

-- As clients know it; nil for a key that the queue does not have.
local function state_name(state)
    if state.fate == GONE then
        return nil
    elseif state.lease_end > 0 then
        return 'leased'
    end
    return state.fate == DEAD and 'dead' or state.due > NOW and 'delayed' or 'ready'
end

local function error_of(state, record)
    return state.error or sub(record, ERROR_START, state.value_start - 1)
end

-- -1 if it is not known. A stamp that was drawn at random almost never passes for a real one.
local function leased_for_ms(state)
    local mark, given_ms = unpack_bytes(STAMP_LAYOUT, state.stamp)
    local age = math.floor(NOW / 1000) - given_ms
    local is_plausible = age >= 0 and age < 365 * 24 * HOUR_MS
    return (mark == ANONYMOUS or mark == HELD) and is_plausible and age or -1
end

local function has_holder(state)
    return string.byte(state.stamp) == HELD
end
