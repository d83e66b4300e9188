-- Looking at the sorted sets in which items wait.
-- include queue/lua/lib/queue.lua

-- Most queues have neither priorities nor deleted keys with leases, which one command can tell.
local HAS_RARE_SETS = redis.call('EXISTS', STEM .. 'gone', STEM .. 'due1', STEM .. 'due2',
    STEM .. 'due3', STEM .. 'due4', STEM .. 'due5', STEM .. 'due6', STEM .. 'due7', STEM .. 'due8',
    STEM .. 'due9') > 0

local FIRST_PRIORITY = HAS_RARE_SETS and TOP_PRIORITY or 0

-- The score of the first member of a set that is scored after `time`, or math.huge; and the member.
local function first_after(set, time)
    local found = read('ZRANGE', set, '(' .. text(time), '+inf', 'BYSCORE', 'LIMIT', '0', '1',
        'WITHSCORES')
    return tonumber(found[2]) or math.huge, found[1]
end
