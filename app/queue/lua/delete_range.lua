#!lua flags=allow-oom
-- Deletes the items of one step of a walk.
-- ARGV from 3: as in lib/walk.lua.
-- Returns a step's answer, as count.lua does.
-- include queue/lua/lib/delete.lua
-- include queue/lua/lib/walk.lua

-- Neither a damaged record nor a finished key has a state, so they go only when none is asked for.
local takes_all = Walk.state == ''
if takes_all then
    Delete.mend()
end
local last_key = Walk.step(STEP_KEYS, Delete.item, Delete.lost)

local has_more_finished = false
for _, store in ipairs(takes_all and { Versions, Outputs } or {}) do
    local keys, more = Walk.keys_in(store[3], store == Outputs and CHUNK or STEP_KEYS)
    for _, key in ipairs(keys) do
        Expiring.forget(store, key)
    end
    has_more_finished = has_more_finished or more
end
Delete.commit()

-- Without a key, the next step starts where this one did.
local more = last_key or has_more_finished
return { Delete.count, more and 1 or 0, not has_more_finished and last_key, unpack(Walk.moment) }
