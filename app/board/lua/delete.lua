#!lua flags=allow-oom
-- KEYS: all of a board's
-- ARGV: channel, '1' to remove every key and not only the events
-- Returns: how many keys were removed
-- include redis/lua/lib/notify.lua

local removed = ARGV[2] == '1' and redis.call('UNLINK', unpack(KEYS))
    or redis.call('UNLINK', KEYS[2])
if removed > 0 then
    notify(ARGV[1])
end
return removed
