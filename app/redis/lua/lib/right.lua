-- Stops the script, which must not have written yet, if a later command would be denied.
local function require_right(command, key)
    if not redis.acl_check_cmd(command, key) then
        error({ err = 'LACKS +' .. string.lower(command) })
    end
end
