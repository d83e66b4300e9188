#!lua
-- Appends events and keeps the latest value of each key, in one step.
-- KEYS: all of a board's
-- ARGV: as for an append; then the most keys, the most bytes, and for each event its key and
--       its member, `"key":value`, or '' to delete
-- Returns: as an append does, or 'full'
-- include board/lua/lib/append.lua

local state_key = KEYS[6]
local LIMITS = EXTRA

-- The fields that the batch touches, and the last member given for each.
local function changes()
    local fields, members = {}, {}
    for i = LIMITS + 3, #ARGV, 2 do
        local field = '.' .. ARGV[i]
        if not members[field] then
            fields[#fields + 1] = field
        end
        members[field] = ARGV[i + 1]
    end
    return fields, members
end

local function read_size()
    local bytes = checked('HGET', state_key, 'bytes')
    local length = redis.call('HLEN', state_key)
    if length > 0 and not string.find(bytes or '', '^%d+$') then
        damaged(state_key)
    end
    return math.max(length - 1, 0), tonumber(bytes or 0)
end

local function write_state()
    local keys, bytes = read_size()
    local fields, members = changes()
    for _, field in ipairs(fields) do
        local old_size, new_size = redis.call('HSTRLEN', state_key, field), #members[field]
        keys = keys + (new_size > 0 and 1 or 0) - (old_size > 0 and 1 or 0)
        bytes = bytes + new_size - old_size
    end
    if keys > tonumber(ARGV[LIMITS + 1]) or bytes > tonumber(ARGV[LIMITS + 2]) then
        return { 'full' }
    elseif keys == 0 then
        redis.call('UNLINK', state_key)
        return nil
    end
    for _, field in ipairs(fields) do
        if members[field] == '' then
            redis.call('HDEL', state_key, field)
        else
            redis.call('HSET', state_key, field, members[field])
        end
    end
    redis.call('HSET', state_key, 'bytes', math.max(bytes, 0))
end

return append(given_events(), write_state)
