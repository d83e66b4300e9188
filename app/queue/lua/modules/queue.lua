-- One queue's clock and settings, and the start and the end of its scripts.
-- ARGV[1] starts with the numbers below, from app/queue/script.c.
-- include redis/lua/lib/notify.lua

local host_now, allowance, forget_ms, max_attempts = struct.unpack('>I7I4I6I4', ARGV[1])
local state, skew, settings, chore, is_forgetting =
    State, unpack(Keys.read('HMGET', 'meta', 'skew', 'settings', 'chore', 'forgetting'))
if settings then
    local is_json, decoded = pcall(cjson.decode, settings)
    settings = is_json and type(decoded) == 'table' and decoded or Damage.report('meta')
end

-- Microseconds on Redis's clock. When that steps back, as it can at a failover, the skew takes up
-- the step: otherwise ready keys would turn delayed, and new keys would overtake them. How long ago
-- the last write was is then known only from the host's clock.
local time = redis.call('TIME')
skew = tonumber(skew or 0) or Damage.report('meta')
local now, front = time[1] * 1000000 + time[2] + skew, state.front
local is_new = state.clock == 0
local step_back = now < state.clock and math.max(state.clock, host_now + state.lead) - now

Queue = {
    now = now + (step_back or 0), skew = skew + (step_back or 0), allowance = allowance,
    settings = settings or {}, -- those that differ from their defaults, each as a number
    max_attempts = settings and settings.maxAttempts or max_attempts,

    -- Every script but upkeep.lua begins with this, and so never meets a lease that has expired.
    open = function()
        if state.alarm <= Queue.now then
            Health.check()
        end
    end,

    -- Ends a script whose own writes, if any, are made by `write`.
    commit = function(write, wakes_claims)
        if not write or Queue.has_plans or Queue.forget or state.stale > 0 or state.turn > 0 then
            return Writes.commit(write, wakes_claims)
        end
        write()
        Queue.save(wakes_claims)
    end,

    -- `lead` is how far the queue's clock is ahead of the host's. A call may take 5 s to reach
    -- Redis, so less than that means nothing; nor does it matter to a drained queue.
    save = function(wakes_claims, wakes_outputs)
        if Queue.now >= state.clock then
            local lead = Queue.now - host_now
            if state.lead ~= 0 or lead > 5e6 or lead < -5e6 then
                state.lead = state.entries > 0 and lead or nil
            end
            state.clock = Queue.now
        end
        redis.call('HSET', KEYS[1], 'state', cmsgpack.pack(State.FORMAT, state))
        if step_back or is_new then
            redis.call('HSET', KEYS[1], 'skew', Keys.text(Queue.skew), unpack(Migration.FENCE))
        end
        if state.front > front then
            redis.call('LTRIM', Keys.stem .. 'backlog', Keys.text(state.front - front), '-1')
            front = state.front
        end
        if wakes_claims and not Queue.settings.paused then
            notify(string.sub(Keys.stem, 1, -2))
        end
        if wakes_outputs then
            notify(ARGV[2])
        end
    end,
}

-- These are rare, and each field of a table costs time in every call.
if chore or step_back or forget_ms > 0 or is_forgetting then
    Queue.chore, Queue.has_stepped_back = chore, step_back
    Queue.forget = (forget_ms > 0 or is_forgetting) and { ms = forget_ms, is_running = is_forgetting }
end
