#!lua
-- Appends without options to an ordinary board. Lua defines a script's functions anew for each
-- call, and leaving out those of lib/append.lua saves a quarter of the time.
-- KEYS: seq, events, marks
-- ARGV: channel, TTL in ms, the most events kept, the most bytes kept, mark, then each event's data
-- Returns: 'stored', the first number and the count; or 'more_keys' if it is a case for append.lua
-- include board/lua/lib/writing.lua

local seq, count = log.seq, #ARGV - 5
local batch = not log.terms and not is_expiring and make_batch(ARGV, 6, ARGV[5], '')
if not batch or count > max_events or batch.bytes > max_bytes then
    return { 'more_keys' }
end
push(batch)
save_marks()
notify(ARGV[1])
return { 'stored', seq, count }
