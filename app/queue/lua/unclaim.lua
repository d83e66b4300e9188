#!lua flags=allow-oom
-- Undoes a claim whose items reached nobody: they get back their attempt and their place.
-- ARGV from 3: the times at which the items had become ready, 7 bytes each, then the leases.
-- include queue/lua/lib/leases.lua

local results = for_each_lease(4, function(number, state, ...)
    if state.fate == GONE then
        erase(state, ...)
        return Result.LOST
    end
    save(State.after(state, function(restored)
        refund(restored)
        if restored.due <= NOW then
            restored.due = unpack_bytes('>I7', ARGV[3], (number - 1) * 7 + 1)
        end
    end), ...)
    return Result.REQUEUED
end)
commit()
return results
