#!lua flags=allow-oom
-- Removes keys of the state whose time has passed.
-- KEYS, ARGV, returns: as for an append of no events
-- include board/lua/lib/state.lua

local seq = log.seq
expire_keys(due_keys())
return answer('stored', seq, log.seq - seq)
