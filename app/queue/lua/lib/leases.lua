-- What the scripts that take leases share. Leases come as one argument with all their secrets, and
-- then an argument for each key.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/results.lua

local SECRET_BYTES = 16

-- Calls `act` with the number and the item of each live lease. Returns what `act` said for each,
-- and LOST for the other leases.
local function for_each_lease(secrets_at, act)
    local words, secrets, results = ARGV, ARGV[secrets_at], {}
    local records = Item.fetch(words, secrets_at + 1, #secrets / SECRET_BYTES)
    local at = 1
    for i = 1, #records do
        local state, key, record, version, random, order = open(words[secrets_at + i], records[i])
        local its_stamp, its_random
        its_stamp, its_random, at = unpack_bytes('>c7c9', secrets, at)
        local is_live = state.lease_end > 0 and state.stamp == its_stamp and random == its_random
        results[i] = is_live and act(i, state, key, record, version, random, order) or Result.LOST
    end
    return table.concat(results)
end

-- For use in a change: ends a lease as if it had never been given.
local function refund(state)
    if state.fate == DEAD then
        state.fate = WAITING
    end
    state.attempts = math.max(state.attempts - 1, 0)
    State.end_lease(state)
end

-- `holders` outlasts the longest lease. It expires at all because version 1.0.0 does not know it.
local function keep_holders()
    redis.call('PEXPIRE', STEM .. 'holders', text(25 * HOUR_MS))
end
