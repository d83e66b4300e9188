-- When a claim can get something: the schedule, and the settings paused, rate and maxLeased.
--
-- For the rate, `deliveries` has a member for each call that delivered, scored by its time. A
-- member holds the running total before and after that call, so the deliveries of any span are the
-- difference between two members.
-- include queue/lua/lib/schedule.lua
-- include queue/lua/lib/writes.lua

local TOTALS_LAYOUT = '>I7I7'

local Limits = {}

local function totals_of(member)
    if #member ~= struct.size(TOTALS_LAYOUT) then
        damaged(Key.deliveries)
    end
    return unpack_bytes(TOTALS_LAYOUT, member)
end

local function total_delivered()
    local last = read('ZRANGE', Key.deliveries, '-1', '-1')[1]
    return last and select(2, totals_of(last)) or 0
end

-- How many deliveries the rate allows now, and when it will allow more.
function Limits.deliveries()
    if not Settings.rateMax then
        return math.huge, NOW
    end
    local span = Settings.ratePerMs * 1000
    local first, time = first_after(Key.deliveries, NOW - span)
    return Settings.rateMax - (first and total_delivered() - totals_of(first) or 0), time + span
end

-- How many more leases maxLeased allows. That of a deleted key counts: its work may still go on.
function Limits.leases()
    if not Settings.maxLeased then
        return math.huge
    end
    local live = '(' .. NOW_TEXT
    return Settings.maxLeased - read('ZCOUNT', Key.leased, live, '+inf')
        - read('ZCOUNT', Key.gone, live, '+inf')
end

function Limits.note_deliveries(count)
    local before, span = total_delivered(), Settings.ratePerMs * 1000
    local old = read('ZRANGE', Key.deliveries, '-inf', text(NOW - span), 'BYSCORE', 'LIMIT', 0, 100)
    for _, member in ipairs(old) do
        Writes.remove_first(Key.deliveries, member)
    end
    Writes.add(Key.deliveries, NOW_TEXT, pack(TOTALS_LAYOUT, before, before + count))
end

function Limits.keep_deliveries()
    redis.call('PEXPIRE', Key.deliveries, text(Settings.ratePerMs and Settings.ratePerMs + 1 or 0))
end

local function next_ready_time()
    local soonest = math.huge
    for priority = 0, top_priority() do
        soonest = math.min(soonest, (select(2, first_after(Due[priority], -1))))
    end
    return soonest
end

-- 0 if a claim would get an item now, and -1 if time alone will bring none.
function Limits.ms_until_claimable()
    if Settings.paused then
        return -1
    end
    local time = next_ready_time()
    local allowed, more_at = Limits.deliveries()
    if allowed <= 0 then
        time = math.max(time, more_at)
    end
    if Limits.leases() <= 0 then
        local _, lease_end = first_after(Key.leased, NOW)
        time = math.max(time, math.min(lease_end, (select(2, first_after(Key.gone, NOW)))))
    end
    return time == math.huge and -1 or math.max(math.ceil((time - NOW) / 1000), 0)
end
