#!lua flags=allow-oom
-- The acks, claims and takes of any number of requests: all the acks, and then each claim in turn.
-- ARGV from 3: the claims, as lib/claims.lua reads them; the leases to acknowledge; then for each
--      lease that has an output, its number and the output.
-- Returns: a result for each lease; the ms until a claim that got nothing should try again, or -1;
--      for each claim the number of its items, and the stamp and the random parts of their secrets;
--      and the key, the facts and the value of each item delivered.
-- include queue/lua/lib/leases.lua

local reply = { acked = '', wait_ms = 0, claims = {}, deliveries = {} }
local finished, has_holders, padding = 0, false, false

-- For each set, the members that the acks have made ready, which Redis does not show yet.
local latecomers = {}

local function finish(state, key, version, order)
    finished = finished + 1
    if version ~= NO_VERSION then
        Expiring.remember(Versions, key, version)
    end
    erase(state, key, nil, nil, nil, order)
end

if ARGV[4] ~= '' then
-- include queue/lua/lib/acks.lua
end
if ARGV[3] ~= '' then
-- include queue/lua/lib/claims.lua
end
Meta.acked = Meta.acked + finished
commit()
if padding then
    redis.call('ZREM', STEM .. 'leased', padding)
end
if has_holders then
    keep_holders()
end
return { reply.acked, reply.wait_ms, reply.claims, reply.deliveries }
