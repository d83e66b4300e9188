-- How much a reply may carry.
-- include redis/lua/lib/allowance.lua

-- A reply stops at about this size, though it always carries one item.
local REPLY_BYTES = 1024 * 1024

-- Keys and records are read this many at a time, which at their largest is about one reply's worth.
local CHUNK = 128

-- What JSON's escapes add to a text, or a little more: cjson escapes slashes too. It is many times
-- faster than a Lua pattern, and yet not worth its time for a short text.
local function escapes_size(bytes)
    return #bytes > 128 and #cjson.encode(bytes) - #bytes or 0
end

-- A key is counted again for the lease that holds it, in base64.
local function reply_size(key, value_size, is_bytes)
    return #key * 7 / 3 + escapes_size(key) + value_size * (is_bytes == 1 and 4 / 3 or 1) + 100
end
