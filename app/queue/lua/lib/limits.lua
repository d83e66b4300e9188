-- What the settings paused, rate and maxLeased allow.
-- include queue/lua/lib/schedule.lua

-- How many deliveries and leases may be added now, and from when at least one of each may.
local Limits = { deliveries = math.huge, leases = math.huge, opens_at = NOW }

if Settings.paused then
    Limits.deliveries, Limits.opens_at = 0, math.huge
end

-- `deliveries` has a member for each call that delivered, scored by its time. A member holds the
-- running total before and after that call, so the count for any span takes two members.
local TOTALS_LAYOUT = '>I7I7'

if Settings.rateMax and not Settings.paused then
    local function totals_of(member)
        if #member ~= struct.size(TOTALS_LAYOUT) then
            damaged(STEM .. 'deliveries')
        end
        return unpack_bytes(TOTALS_LAYOUT, member)
    end

    local span = Settings.ratePerMs * 1000
    local time, first = first_after('deliveries', NOW - span)
    local last = read('ZRANGE', 'deliveries', '-1', '-1')[1]
    Limits.total = last and select(2, totals_of(last)) or 0
    Limits.deliveries = Settings.rateMax - (first and Limits.total - totals_of(first) or 0)
    Limits.opens_at = Limits.deliveries > 0 and NOW or time + span
end

-- The lease on a deleted key counts, since its work may still go on.
if Settings.maxLeased then
    local live = '(' .. NOW_TEXT
    Limits.leases = Settings.maxLeased - read('ZCOUNT', 'leased', live, '+inf')
        - read('ZCOUNT', 'gone', live, '+inf')
    if Limits.leases <= 0 then
        local first_end = math.min(first_after('leased', NOW), (first_after('gone', NOW)))
        Limits.opens_at = math.max(Limits.opens_at, first_end)
    end
end

-- 0 if a claim would get an item now, and -1 if time alone will bring none.
local function ms_until_claimable()
    local soonest = math.huge
    for priority = 0, FIRST_PRIORITY do
        soonest = math.min(soonest, (first_after(DUE[priority], -1)))
    end
    soonest = math.max(soonest, Limits.opens_at)
    return soonest == math.huge and -1 or math.ceil((soonest - NOW) / 1000)
end
