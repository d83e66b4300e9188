#!lua flags=allow-oom
-- Deletes one key, and forgets its version and its output.
-- ARGV from 3: the tag that the item must have, or ''; the key.
-- Returns how many items were deleted, or why the tag forbids it.
-- include queue/lua/lib/delete.lua
-- include queue/lua/lib/guards.lua

local key = ARGV[4]
local refusal = refusal_by_tag(key, ARGV[3])
if refusal then
    return refusal
end

local function delete(state, ...)
    if state.fate == GONE then
        Delete.lost(key)
    else
        Delete.item(state, ...)
    end
end

Delete.mend()
delete(open_one(key))
Expiring.forget(Versions, key)
Expiring.forget(Outputs, key)
Delete.commit()
return { Delete.count }
