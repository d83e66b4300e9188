#!lua flags=no-writes
-- One page of a walk.
-- ARGV from 3: as in lib/walk.lua, then the limit.
-- Returns the key after which the walk goes on, if it does, and the items.
-- include queue/lua/lib/describe.lua
-- include queue/lua/lib/walk.lua

local limit = tonumber(ARGV[8])
local page, bytes = {}, 0

local last_key = Walk.step(limit, function(state, key, record, ...)
    local error_text = error_of(state, record)
    bytes = bytes + reply_size(state, key, record) + (has_holder(state) and 300 or 0)
        + (#error_text > SHORT_TEXT and escapes_size(error_text) or 0)
    if #page == limit or (#page > 0 and bytes > REPLY_BYTES) then
        return true
    end
    afford(bytes, ALLOWANCE)
    page[#page + 1] = describe(state, key, record, ...)
end)
return { last_key, page }
