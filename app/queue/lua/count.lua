#!lua flags=no-writes
-- Counts the items of one step of a walk.
-- ARGV from 3: as in lib/walk.lua.
-- Returns a step's answer: the count, 1 if there is more, the key after which to go on, the moment.
-- include queue/lua/lib/walk.lua

local count, last_key = 0, false
if Walk.state == '' and not Walk.has_moment then
    count = read('ZLEXCOUNT', 'index', LOW, HIGH)
else
    last_key = Walk.step(STEP_KEYS, function()
        count = count + 1
    end)
end
return { count, last_key and 1 or 0, last_key, unpack(Walk.moment) }
