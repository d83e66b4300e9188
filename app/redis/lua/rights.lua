#!lua flags=no-writes
-- Tests the connection's ACL without running anything.
-- KEYS: some of one subject. They are not touched, but a server that shards must accept them.
-- ARGV: a channel, or nothing for the first key; then command names. A name that is no command is
-- passed over.
-- Returns the commands that the user may not run on that key or channel.

local target = ARGV[1] == '' and KEYS[1] or ARGV[1]
local words = { target, target, target, target, target, target }

-- Some versions refuse a wrong number of arguments, and others must never be given too few.
local function is_denied(command)
    for count = #words, 0, -1 do
        local is_command, is_allowed = pcall(redis.acl_check_cmd, command, unpack(words, 1, count))
        if is_command then
            return not is_allowed
        end
    end
    return false
end

local denied = {}
for index = 2, #ARGV do
    if is_denied(ARGV[index]) then
        denied[#denied + 1] = string.lower(ARGV[index])
    end
end
return denied
