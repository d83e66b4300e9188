-- Looking at the sorted sets in which items wait.
-- include queue/lua/lib/queue.lua

-- No set of a higher priority exists. Most queues use only 0, which one command can tell.
local function top_priority()
    local found = redis.call('EXISTS', CHANNEL .. '-due1', CHANNEL .. '-due2', CHANNEL .. '-due3',
        CHANNEL .. '-due4', CHANNEL .. '-due5', CHANNEL .. '-due6', CHANNEL .. '-due7',
        CHANNEL .. '-due8', CHANNEL .. '-due9')
    return found > 0 and TOP_PRIORITY or 0
end

-- The first member of a set that is scored after `time`, and its score; math.huge if none is.
local function first_after(set, time)
    local found = read('ZRANGE', set, '(' .. text(time), '+inf', 'BYSCORE', 'LIMIT', '0', '1',
        'WITHSCORES')
    return found[1], tonumber(found[2]) or math.huge
end
