-- Stops the script, which must not have written yet; the client gets `damaged_data`.
local function damaged(key)
    error({ err = 'DAMAGED ' .. key })
end

-- The same for data in a format that only a later release knows; the client gets `newer_data`.
local function newer(key) -- luacheck: ignore 211
    error({ err = 'NEWER ' .. key })
end

-- redis.call for the first command that touches a key, so that a wrong type names the key.
local function checked(command, key, ...)
    local reply = redis.pcall(command, key, ...)
    if type(reply) == 'table' and reply.err then
        if string.find(reply.err, 'WRONGTYPE', 1, true) then
            damaged(key)
        end
        error(reply)
    end
    return reply
end
