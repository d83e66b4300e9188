-- How much a reply may carry.
-- include redis/lua/lib/allowance.lua

-- A reply stops at about this size, though it always carries one item.
local REPLY_BYTES = 1024 * 1024

-- Keys and records are read this many at a time, which at their largest is about one reply's worth.
local CHUNK = 128

-- The size in a reply of a key or an error. A short one is not worth measuring. cjson escapes
-- slashes too, but is many times faster than a Lua pattern.
local function escaped_size(bytes)
    return #bytes > 128 and #cjson.encode(bytes) or #bytes
end

-- A key is counted again for the lease that holds it, in base64.
local function reply_size(state, key, record)
    local value_size = state.apart_size + #record + 1 - state.value_start
    return escaped_size(key) + #key * 4 / 3 + value_size * (1 + state.is_bytes / 3) + 100
end
