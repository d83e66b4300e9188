#!lua flags=allow-oom
-- KEYS: all of a board's
-- ARGV: channel, '1' to remove every key and not only the events
-- Returns: how many keys were removed
-- include redis/lua/lib/notify.lua

-- A finite board is wrong without its beginning, so it goes whole. Damage must not stop a delete,
-- and MGET passes over a key of the wrong type.
local function is_finite()
    local marks = redis.call('MGET', KEYS[3])[1]
    return marks and string.find(marks, '^%S+ %S+ %d+ %d+ v2 ')
end

local removed = (ARGV[2] == '1' or is_finite()) and redis.call('UNLINK', unpack(KEYS))
    or redis.call('UNLINK', KEYS[2])
if removed > 0 then
    notify(ARGV[1])
end
return removed
