-- The open item as listings show it, in the order that app/queue/browse.c reads.
-- include queue/lua/lib/guards.lua
-- include queue/lua/lib/secret.lua

-- is_bytes, whether it is parked, priority, attempts, writes, the ms until it is ready or its lease
-- ends, the ms for which it has been leased or -1. The version, the tag and the state follow.
local DESCRIPTION_LAYOUT = '>BBBI4I6i7i7'

local function describe(state)
    local is_leased = state.lease_end > 0
    local ms_left = math.ceil(((is_leased and state.lease_end or state.due) - NOW) / 1000)
    local facts = pack(DESCRIPTION_LAYOUT, state.is_bytes, state.fate == PARKED and 1 or 0,
        state.priority, state.attempts, state.writes, ms_left,
        is_leased and Secret.age_ms(item.secret) or -1)
    local holder = Secret.has_holder(item.secret) and read('HGET', Key.holders, item.key)
    return {
        item.key, Item.value(), facts .. item.version .. tag() .. State.name(state), Item.error(),
        holder or nil,
    }
end
