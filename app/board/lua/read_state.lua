#!lua flags=no-writes
-- KEYS: seq, events, marks, state, deadlines
-- ARGV: the largest size at which to return the hash
-- Returns: head cursor, whether the board should be renewed, whether keys are due, the size, and
--          the hash without those keys
-- include board/lua/lib/extent.lua
-- include redis/lua/lib/clock.lua

local state_key, deadlines_key = KEYS[4], KEYS[5]
local BYTES_PER_FIELD = 8 -- of the reply's own framing, about

local function without(keys, hash)
    local is_due, kept = {}, {}
    for _, key in ipairs(keys) do
        is_due['.' .. key] = true
    end
    for i = 1, #hash, 2 do
        if not is_due[hash[i]] then
            kept[#kept + 1] = hash[i]
            kept[#kept + 1] = hash[i + 1]
        end
    end
    return kept
end

local now = now_ms()
local has_due = checked('ZCOUNT', deadlines_key, 0, now) > 0
local bytes = tonumber(checked('HGET', state_key, 'bytes')) or 0
local size = bytes + BYTES_PER_FIELD * redis.call('HLEN', state_key)
local hash = size <= tonumber(ARGV[1]) and redis.call('HGETALL', state_key)
if hash and has_due then
    hash = without(redis.call('ZRANGE', deadlines_key, 0, now, 'BYSCORE'), hash)
end
return { head, renewal_is_due() or false, has_due, size, hash }
