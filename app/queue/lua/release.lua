#!lua flags=allow-oom
-- Ends the leases on keys, whoever holds them, and refunds the attempt.
-- ARGV from 3: the tag that the first key's item must have, or ''; then the keys.
-- Returns how many leases were ended, or why the tag forbids it.
-- include queue/lua/lib/leases.lua
-- include queue/lua/lib/guards.lua

local FIRST_KEY = 4

local released = State.transition(function(state)
    refund(state)
    state.due = math.max(state.due, NOW)
end)

local count = 0

local function release(state, ...)
    if state.lease_end == 0 then
        return
    elseif state.fate == GONE then
        erase(state, ...)
    else
        save(released[state], ...)
    end
    count = count + 1
end

local refusal = visit_unless_refused(FIRST_KEY, ARGV[3], release)
if refusal then
    return refusal
end
commit()
return { count }
