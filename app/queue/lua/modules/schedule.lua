-- Items with `cron`. A schedule is an ordinary delayed item that gets a new delay where another
-- would be finished or die. So it costs nothing between ticks, and its runs cannot overlap.
--
-- `tick` is the tick that the next or the current run is for, on the wall clock. `tick_due` is the
-- same on the queue's clock. A run that starts before that is an extra one, from a plain put.

local now, wall_now = Queue.now, Queue.now - Queue.skew

local function set_tick(item, tick, earliest)
    item.extra.tick, item.extra.tick_due = tick, math.max(tick + Queue.skew, earliest)
end

-- For a put that makes a key a schedule. Without `from`, it starts with the next tick.
function Schedule.begin(item, cron, from)
    item.extra.cron = cron
    set_tick(item, Ticks.next(cron, from or wall_now + 1) or Record.NEVER, now)
end

-- An extra run must not put the tick off. Only a failure can.
function Schedule.keep_tick(item)
    if not item.lease and item.attempts == 0 then
        item.due = math.min(item.due, math.max(item.extra.tick_due, now))
    end
end

-- For a put of a schedule that exists. Every deployment may do that, so it neither adds a run nor
-- drops one, unless it has a `runAt` that is still to come.
function Schedule.update(item, cron, run_at)
    local extra = item.extra
    local from, is_due = run_at and run_at > wall_now and run_at, extra.tick_due <= now
    if not from and (cron == extra.cron or is_due) then
        extra.cron = cron
        return
    end
    local waits_for_tick = not item.lease and is_due
        or item.due == extra.tick_due and not (item.lease and item.state == Record.WAITING)
    Schedule.begin(item, cron, from)
    if waits_for_tick then
        item.due, item.attempts = extra.tick_due, 0
    end
    Schedule.keep_tick(item)
end

-- A run covers all ticks until it started. Returns false if no tick follows.
function Schedule.count_run(item, ended)
    local extra, started = item.extra, item.lease and item.lease.started or now
    extra.runs = (extra.runs or 0) + 1
    if started < extra.tick_due then
        return true
    end
    local tick = Ticks.next(extra.cron, math.max(started - Queue.skew, extra.tick) + 1)
    if tick then
        set_tick(item, tick, ended)
    end
    return tick
end

-- Ends a run, by a lease or a take, and has the item wait for its next tick.
function Schedule.end_run(item, ended)
    Store.change(item)
    local extra, has_tick = item.extra, Schedule.count_run(item, ended)
    Leases.give_back(item, ended)
    item.due = math.max(extra.tick_due, ended)
    item.attempts, item.writes, extra.has_expired = 0, 1, nil
    if not has_tick then
        item.state, item.due = Record.DEAD, ended
        extra.error = 'no next tick; see schedule_stopped in the log'
    end
end
