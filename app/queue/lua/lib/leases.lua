-- What the scripts that take leases share. Leases come as one argument with all their secrets, and
-- then an argument for each key.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/results.lua

local SECRET_BYTES = 16

-- Opens the item of each live lease, and calls `act` with its state and the lease's number. Returns
-- what `act` said for each, and LOST for the other leases.
local function for_each_lease(secrets_at, act)
    local secrets, results = ARGV[secrets_at], {}
    local count = #secrets / SECRET_BYTES
    local records = Item.fetch(ARGV, secrets_at + 1, count)
    for i = 1, count do
        local state = Item.open(ARGV[secrets_at + i], records[i])
        local secret = sub(secrets, (i - 1) * SECRET_BYTES + 1, i * SECRET_BYTES)
        local is_live = state.lease_end > 0 and item.secret == secret
        results[i] = is_live and act(state, i) or Result.LOST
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
    redis.call('PEXPIRE', Key.holders, text(25 * HOUR_MS))
end
