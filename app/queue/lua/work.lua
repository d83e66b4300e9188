#!lua flags=allow-oom
-- The acks, claims and takes of any number of requests: all the acks, and then each claim in turn.
-- ARGV from 3: the claims, packed as CLAIM_LAYOUT; the leases to acknowledge; then for each lease
--      that has an output, its number and the output.
-- Returns: a result for each lease; the ms until a claim that got nothing should try again, or -1;
--      the number of items and the secret of each claim; and the key, the facts (FACTS_LAYOUT) and
--      the value of each item delivered.
-- include queue/lua/lib/leases.lua
-- include queue/lua/lib/ready.lua

-- The most items, the lease in ms or 0 for a take, random bytes for the secret, the holder.
local CLAIM_LAYOUT = '>I2I4c9Bc0'

-- Whether the value is bytes, the attempt, the writes, and the time at which it had become ready.
local FACTS_LAYOUT = '>BI4I6I7'

local MAX_ATTEMPTS = Settings.maxAttempts or HOST_MAX_ATTEMPTS

local function finish()
    Meta.acked = Meta.acked + 1
    if item.version ~= NO_VERSION then
        Expiring.remember(Versions, item.key, item.version)
    end
    Item.erase()
end

local requeued = State.transition(function(state)
    state.held_writes, state.attempts, state.due = 0, 0, math.max(state.due, NOW)
    State.end_lease(state)
end)

local outputs = {}
for at = 5 + #ARGV[4] / SECRET_BYTES, #ARGV, 2 do
    outputs[tonumber(ARGV[at])] = ARGV[at + 1]
end

-- An output is dropped unless the value that it came from is still the key's latest.
local function ack(state, number)
    if state.fate == PARKED then
        Meta.acked, item.state = Meta.acked + 1, requeued[state]
        Item.save()
        if item.state.due == NOW then
            Ready.add_latecomer()
        end
        return Result.REQUEUED
    end
    if outputs[number] and state.fate ~= GONE then
        Expiring.remember(Outputs, item.key, outputs[number])
        News.for_outputs = true
    end
    finish()
    return Result.DONE
end

local delivered_for = memo(function(lease_ms)
    return State.transition(function(state)
        state.attempts = state.attempts + 1
        state.facts = pack(FACTS_LAYOUT, state.is_bytes, state.attempts, state.writes, state.due)
        state.lease_end, state.due, state.deadline = NOW + lease_ms * 1000, 0, 0
        if state.attempts >= MAX_ATTEMPTS then
            state.fate = DEAD
        end
    end)
end)

local deliveries, delivered, reply_bytes = {}, 0, 0
local has_holders = false

local function deliver(claim, state)
    local at, after = delivered * 3, claim.transition[state]
    deliveries[at + 1], deliveries[at + 2], deliveries[at + 3] = item.key, after.facts, Item.value()
    delivered = delivered + 1
    if not claim.secret then
        return finish()
    end
    item.state, item.secret = after, claim.secret
    Item.save()
    if claim.holder ~= '' then
        Writes.add(Key.holders, item.key, claim.holder)
        has_holders = true
    end
end

-- The state of an item that is open, but that the last claim left for the next.
local left_over

-- Returns how many it got. `wanted` is how many this and the later claims may get together.
local function serve(claim, most, wanted)
    local budget = REPLY_BYTES
    for count = 0, most - 1 do
        local state = left_over or Ready.open_next(wanted - count)
        if not state then
            return count
        end
        -- The item may be what killed its earlier consumers, so its last try endangers no others.
        local is_alone = state.suspect == 1 and state.attempts + 1 >= MAX_ATTEMPTS
        local size = reply_size(item.key, Item.value_size(), state.is_bytes)
        left_over = count > 0 and (is_alone or size > budget) and state
        if left_over then
            return count
        end
        budget, reply_bytes = budget - size, reply_bytes + size
        afford(reply_bytes, ALLOWANCE)
        deliver(claim, state)
        if is_alone then
            return 1
        end
    end
    return most
end

local function read_claims()
    local claims, wanted, at = {}, 0, 1
    while at <= #ARGV[3] do
        local max, lease_ms, random, holder
        max, lease_ms, random, holder, at = unpack_bytes(CLAIM_LAYOUT, ARGV[3], at)
        claims[#claims + 1] = {
            max = max, transition = delivered_for[lease_ms], holder = holder,
            secret = lease_ms > 0 and Secret.new(random, holder ~= ''),
        }
        wanted = wanted + max
    end
    return claims, wanted
end

local function serve_all()
    local claims, wanted = read_claims()
    local answers = {}
    local allowed = Settings.paused and 0 or Limits.deliveries()
    local leases = Limits.leases() + News.leases_ended
    for i, claim in ipairs(claims) do
        local most = math.max(math.min(claim.max, allowed, claim.secret and leases or math.huge), 0)
        local count = serve(claim, most, math.min(wanted, allowed))
        wanted, allowed = wanted - claim.max, allowed - count
        leases = leases - (claim.secret and count or 0)
        answers[2 * i - 1], answers[2 * i] = count, claim.secret or ''
    end
    return answers
end

local results, answers, wait_ms = for_each_lease(4, ack), {}, 0
if ARGV[3] ~= '' then
    answers = serve_all()
    sweep_gone()
    -- After any change the schedule that Redis shows is out of date, so the claim asks again.
    wait_ms = Writes.planned and 0 or Limits.ms_until_claimable()
end
local counts_for_rate = delivered > 0 and Settings.rateMax
if counts_for_rate then
    Limits.note_deliveries(delivered)
end
commit(function()
    if counts_for_rate then
        Limits.keep_deliveries()
    end
    if has_holders then
        keep_holders()
    end
end)
return { results, wait_ms, answers, deliveries }
