-- A finite board's terms end its marks key: ` v2 open|closed TTL DEADLINE TYPE`.
-- include redis/lua/lib/checked.lua

local NEVER = -1

local function parse_terms(text)
    local state, ttl, deadline, type = string.match(text, '^ v2 (%l+) (-?%d+) (-?%d+) ([ -~]+)$')
    if state ~= 'open' and state ~= 'closed' then
        local version = tonumber(string.match(text, '^ v(%d+)')) or 0
        local refuse = version > 2 and newer or damaged
        refuse(KEYS[3])
    end
    ttl, deadline = tonumber(ttl), tonumber(deadline)
    return { closed = state == 'closed', ttl = ttl, deadline = deadline, type = type }
end
