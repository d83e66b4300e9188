-- One queue's clock and settings, and the start and the end of its scripts.
--
-- State has the queue's numbers, and any that is not there is 0. Users see `puts`, `coalesced` and
-- `acked`. `deleted` counts the keys that were deleted while leased. The modules that use the others
-- explain them. All are stored in the field `state` of `meta`: eight that every queue has, by
-- struct, and the rest by cmsgpack, which is slower.
--
-- ARGV[1] starts with the numbers below, from app/queue/script.c.

Queue.LAYOUT = '>Bi7i7i7i7i7i7i7i7'
Queue.FORMAT = 3

local host_now, allowance, forget_ms, max_attempts = struct.unpack('>I7I4I6I4', ARGV[1])
local packed, skew, settings, chore, is_forgetting =
    unpack(Keys.call('HMGET', 'meta', 'state', 'skew', 'settings', 'chore', 'forgetting'))
if packed and (#packed < 57 or string.byte(packed) ~= Queue.FORMAT) then
    Damage.report('meta', packed)
end

local _, clock, puts, coalesced, acked, alarm, entries, front, listed, at =
    struct.unpack(Queue.LAYOUT, packed or string.rep('\0', 57))
local rest = packed and at <= #packed and Damage.decode(cmsgpack.unpack, string.sub(packed, at)) or {}
local state = setmetatable({
    clock = clock, puts = puts, coalesced = coalesced, acked = acked, alarm = alarm,
    entries = entries, front = front, listed = listed,
}, { __newindex = rest, __index = function(_, name) return rest[name] or 0 end })
State = state
settings = settings and Damage.decode(cjson.decode, settings)

-- Microseconds on Redis's clock. When that steps back, as it can at a failover, the skew takes up
-- the step: otherwise ready keys would turn delayed, and new keys would overtake them. How long ago
-- the last write was is then known only from the host's clock.
local time = redis.call('TIME')
skew = tonumber(skew or 0) or Damage.report('meta')
local now = time[1] * 1000000 + time[2] + skew
local step_back = now < clock and math.max(clock, host_now + state.lead) - now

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
                state.lead = state.entries > 0 and lead or 0
            end
            state.clock = Queue.now
        end
        for name, number in pairs(rest) do
            rest[name] = number ~= 0 and number or nil
        end
        redis.call('HSET', KEYS[1], 'state', struct.pack(Queue.LAYOUT, Queue.FORMAT, state.clock,
            state.puts, state.coalesced, state.acked, state.alarm, state.entries, state.front,
            state.listed) .. (next(rest) and cmsgpack.pack(rest) or ''))
        if step_back or not packed then
            redis.call('HSET', KEYS[1], 'skew', Keys.text(Queue.skew), unpack(Migration.FENCE))
        end
        if state.front > front then
            redis.call('LTRIM', Keys.stem .. 'backlog', Keys.text(state.front - front), '-1')
            front = state.front
        end
        -- A notification is only a hint, so a refusal must not fail a script that has written.
        if wakes_claims and not Queue.settings.paused then
            redis.pcall('PUBLISH', string.sub(Keys.stem, 1, -2), '')
        end
        if wakes_outputs then
            redis.pcall('PUBLISH', ARGV[2], '')
        end
    end,
}

-- These are rare, and each field of a table costs time in every call.
if chore or step_back or forget_ms > 0 or is_forgetting then
    Queue.chore, Queue.has_stepped_back = chore, step_back
    Queue.forget = (forget_ms > 0 or is_forgetting) and { ms = forget_ms, is_running = is_forgetting }
end
