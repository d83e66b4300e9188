#!lua flags=no-writes
-- ARGV from 3: key.
-- Returns the item, or nothing.
-- include redis/lua/lib/allowance.lua
-- include queue/lua/lib/describe.lua

local state = Item.open_one(ARGV[3])
if state.fate == GONE then
    return {}
end
afford(Item.value_size(), ALLOWANCE)
return describe(state)
