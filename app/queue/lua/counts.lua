#!lua flags=no-writes
-- Returns ready, delayed, leased, dead, the ms for which the oldest ready item has been ready,
-- those for which the oldest lease has been held, puts, coalesced, acked, and 1 if it is paused.
-- include queue/lua/lib/schedule.lua
-- include queue/lua/lib/facts.lua
-- include queue/lua/lib/step.lua

local LIVE = '(' .. NOW_TEXT

-- A set in order of age would cost every claim and ack, so this looks at one step's worth of
-- leases: those that end soonest. A record that cannot be read is left to the routes that show it.
local function oldest_lease_ms()
    local oldest = 0
    function Item.excuse()
        return true
    end
    for_each_item(gather_scored('leased', LIVE, '+inf'), function(_, state)
        oldest = math.max(oldest, leased_for_ms(state))
    end)
    return oldest
end

local ready, oldest = 0, NOW
for priority = 0, FIRST_PRIORITY do
    local first_time = first_after(DUE[priority], -1)
    if first_time <= NOW then
        ready = ready + read('ZCOUNT', DUE[priority], '-inf', NOW_TEXT)
        oldest = math.min(oldest, first_time)
    end
end
local leased = read('ZCOUNT', 'leased', LIVE, '+inf')
afford(leased * 256, ALLOWANCE) -- not for the reply, but for the records that are read
local dead = read('ZCOUNT', 'dead', '-inf', NOW_TEXT)
local delayed = math.max(read('ZCARD', 'index') - ready - leased - dead, 0)
return {
    ready, delayed, leased, dead, math.floor((NOW - oldest) / 1000),
    leased > 0 and oldest_lease_ms() or 0, Meta.puts, Meta.coalesced, Meta.acked,
    Settings.paused or 0,
}
