-- Using and ending leases, but for the ack that finishes an item.

Leases.SECRET_BYTES = 16

-- The leases come as one argument with all their secrets, and an argument for each key. Returns
-- what `act` says for the item of each live lease, and LOST for the other leases.
function Leases.for_each(at, act)
    local results = {}
    for i, item in ipairs(Record.fetch({ unpack(ARGV, at + 1) })) do
        local last = i * Leases.SECRET_BYTES
        local secret = string.sub(ARGV[at], last - Leases.SECRET_BYTES + 1, last)
        results[i] = item.lease and item.lease.secret == secret and act(item) or Reply.LOST
    end
    Writes.commit()
    return table.concat(results)
end

-- Whether the item dies if its lease fails. That was decided when it was claimed.
function Leases.is_last_attempt(item)
    return item.state == Record.WAITING and item.attempts >= item.lease.max_attempts
end

-- Ends a lease. The item is ready from `time`, or when its delay ends.
function Leases.give_back(item, time)
    Store.change(item)
    local extra = item.extra
    if item.state == Record.PARKED then
        -- The old value is overwritten as if the put had come now.
        item.state, item.writes = Record.WAITING, item.writes + (extra.held_writes or 0)
        State.coalesced = State.coalesced + (extra.held_writes and 1 or 0)
    else
        extra.burst_start, extra.deadline = nil, nil
    end
    item.lease, item.due = false, math.max(item.due, time)
    extra.held_writes, extra.claimed_in = nil, nil
end

-- The same, as if the lease had never been given.
function Leases.refund(item, time)
    Leases.give_back(item, time)
    item.attempts = math.max(item.attempts - 1, 0)
end

-- The leased value is acknowledged, and the parked one starts afresh.
function Leases.take_over(item)
    item.extra.held_writes = nil
    Leases.give_back(item, Queue.now)
    item.attempts, item.extra.error, State.acked = 0, nil, State.acked + 1
end

-- The one place where a lease runs out.
function Leases.expire(item)
    local has_failed, is_last = item.state == Record.WAITING, Leases.is_last_attempt(item)
    Leases.give_back(item, item.lease.ends)
    if has_failed then
        item.state = is_last and Record.DEAD or item.state
        item.extra.has_expired, item.extra.error = true, item.extra.error or 'lease expired'
    end
end
