-- One of the state's two hashes: its number of keys, the bytes of all their members, the members'
-- shares, and the fields and members yet to be set.
-- include redis/lua/lib/checked.lua

local function open_hash(key)
    local fields = checked('HLEN', key)
    local totals = fields > 0 and redis.call('HMGET', key, 'bytes', '@') or { '0' }
    local bytes, share_count = totals[1] or '', totals[2] or '0'
    if not (string.find(bytes, '^%d+$') and string.find(share_count, '^%d+$')) then
        damaged(key)
    end
    return {
        key = key,
        keys = math.max(fields - 1 - (totals[2] and share_count + 1 or 0), 0),
        bytes = tonumber(bytes),
        share_count = tonumber(share_count),
        shares = {},
        to_set = {},
    }
end
