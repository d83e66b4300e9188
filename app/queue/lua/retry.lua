#!lua flags=allow-oom
-- Gives leased items back unfinished.
-- ARGV from 3: 'retry' or 'release' or 'dead', delay in ms or -1 to back off, error or '', then the
--      leases.
-- Returns a result for each lease.
-- include queue/lua/lib/leases.lua

local FIRST_BACKOFF, LONGEST_BACKOFF = 1e6, 300e6

local manner, delay_ms, new_error = ARGV[3], tonumber(ARGV[4]), ARGV[5]

-- Up to a quarter is taken off, by the lease's own randomness, so that a failed batch spreads out.
local function retry_time(attempts)
    if delay_ms >= 0 then
        return NOW + delay_ms * 1000
    end
    local full = math.min(FIRST_BACKOFF * 2 ^ (attempts - 1), LONGEST_BACKOFF)
    local chance = tonumber(sub(redis.sha1hex(item.secret .. item.key), 1, 4), 16) / 0xffff
    return NOW + math.floor(full * (1 - chance / 4))
end

local end_lease = manner == 'release' and refund or State.end_lease

-- The parked value starts afresh, unless it has kept the attempts of the one that failed.
local function requeue(state)
    state.has_failed = state.attempts > 0 and manner ~= 'dead'
    state.attempts = state.has_failed and state.attempts or 0
    state.due = math.max(state.due, state.has_failed and retry_time(state.attempts) or NOW)
    state.result = Result.REQUEUED
    end_lease(state)
end

local function give_back(state)
    state.has_failed = true
    if manner == 'dead' or (state.fate == DEAD and manner ~= 'release') then
        state.fate, state.due, state.result, News.for_outputs = DEAD, NOW, Result.DEAD, true
    else
        state.due, state.result = retry_time(state.attempts), Result.RETRYING
    end
    end_lease(state)
end

local results = for_each_lease(6, function(state)
    if state.fate == GONE then
        Item.erase()
        return Result.LOST
    end
    item.state = State.after(state, state.fate == PARKED and requeue or give_back)
    if item.state.has_failed and new_error ~= '' then
        Item.set_error(new_error)
    end
    Item.save()
    return item.state.result
end)
commit()
return results
