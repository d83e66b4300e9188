-- How much a reply may carry.
-- include redis/lua/lib/allowance.lua

-- A reply stops at about this size, though it always carries one item.
local REPLY_BYTES = 1024 * 1024

-- Keys and records are read this many at a time, which at their largest is about one reply's worth.
local CHUNK = 128

-- What JSON's escapes add to a key or an error, or a little more: cjson escapes slashes too. It is
-- many times faster than a Lua pattern, and yet not worth its time for a short text.
local SHORT_TEXT = 128

local function escapes_size(bytes)
    return #cjson.encode(bytes) - #bytes
end

-- A key is counted again for the lease that holds it, in base64. An error counts even where it is
-- not sent, since it is read and written with its record.
local function reply_size(state, key, record)
    local key_size, content_size = #key, state.apart_size + #record - ERROR_START
    return key_size * (7 / 3) + (key_size > SHORT_TEXT and escapes_size(key) or 0)
        + content_size * (1 + state.is_bytes / 3) + 100
end
