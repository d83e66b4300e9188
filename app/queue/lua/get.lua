#!lua flags=no-writes
-- ARGV from 3: key.
-- Returns the item, or nothing.
-- include redis/lua/lib/allowance.lua
-- include queue/lua/lib/describe.lua

local function answer(state, ...)
    afford(state.apart_size, ALLOWANCE)
    return state.fate == GONE and {} or describe(state, ...)
end

return answer(open_one(ARGV[3]))
