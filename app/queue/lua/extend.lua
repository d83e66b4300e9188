#!lua flags=allow-oom
-- Makes leases end at a new time.
-- ARGV from 3: ms from now, then the leases.
-- Returns a result for each lease.
-- include queue/lua/lib/leases.lua

local extended = State.transition(function(state)
    state.lease_end = NOW + ARGV[3] * 1000
end)

local results = for_each_lease(4, function(_, state, ...)
    save(extended[state], ...)
    return state.fate == PARKED and Result.SUPERSEDED
        or state.fate == GONE and Result.EXTENDED_DELETED or Result.EXTENDED
end)
commit()
keep_holders()
return results
