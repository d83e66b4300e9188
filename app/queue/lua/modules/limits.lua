-- What the settings allow. A *room* has how many `deliveries` and `leases` may be added now, and
-- `opens_at`, the time from which the rate allows a delivery.

local settings = Queue.settings

local function new_room(log, name, rate_max, per_ms)
    local room = { deliveries = math.huge, leases = math.huge, opens_at = Queue.now, total = 0 }
    if rate_max then
        room.deliveries, room.opens_at, room.total = Rate.look(log, name, rate_max, per_ms)
    end
    return room
end

-- The lease on a deleted key counts, since its work may still go on.
function Limits.of_queue()
    local room = new_room('rate', '', settings.rateMax, settings.ratePerMs)
    if settings.paused then
        room.deliveries, room.opens_at = 0, math.huge
    elseif settings.maxLeased then
        room.leases = settings.maxLeased - Keys.call('ZCARD', 'leased')
    end
    return room
end

function Limits.of_group(group)
    local room = new_room('grouprate', group, settings.groupRateMax, settings.groupRatePerMs)
    if settings.groupMaxLeased then
        room.leases = settings.groupMaxLeased - Groups.places_taken(group)
    end
    return room
end

-- How many items a room has space for. A take leases nothing.
function Limits.space(room, is_take)
    return math.min(room.deliveries, is_take and math.huge or room.leases)
end

-- 0 if a claim would get an item now, and -1 if time alone will bring none.
function Limits.ms_until_claimable(room)
    local ready_at = room.leases <= 0 and math.huge or State.turn > 0 and Turns.soonest()
        or State.listed > State.stale and Queue.now or State.lined > 0 and Lines.first_ungrouped()
    local lease_end = State.entries > 0 and Health.first_lease_end() or math.huge
    local soonest = math.max(math.min(ready_at or math.huge, lease_end), room.opens_at)
    return soonest == math.huge and -1 or math.ceil((soonest - Queue.now) / 1000)
end
