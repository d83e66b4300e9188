-- An item as listings show it, in the order that app/queue/browse.c reads.
-- include queue/lua/lib/guards.lua

-- is_bytes, whether it is parked, priority, attempts, writes, the ms until it is ready or its lease
-- ends, the ms for which it has been leased or -1. The version, the tag and the state follow.
local DESCRIPTION_LAYOUT = '>BBBI4I6i7i7'

local function describe(state, key, record, version, ...)
    local ms_left = math.ceil(((state.lease_end > 0 and state.lease_end or state.due) - NOW) / 1000)
    local facts = pack(DESCRIPTION_LAYOUT, state.is_bytes, state.fate == PARKED and 1 or 0,
        state.priority, state.attempts, state.writes, ms_left, leased_for_ms(state))
    return {
        key,
        state.apart_size > 0 and Item.apart_value(state, key) or sub(record, state.value_start),
        facts .. version .. tag_of(state, key, record, version, ...) .. state_name(state),
        error_of(state, record),
        has_holder(state) and read('HGET', 'holders', key) or nil,
    }
end
