-- The end of every script that changes a queue.
-- include redis/lua/lib/notify.lua
-- include queue/lua/lib/save.lua
-- include queue/lua/lib/expiring.lua

local STORES = { Versions, Outputs, Replies }

-- A call may take this long to reach Redis, so a smaller difference between clocks means nothing.
local CLOCK_TOLERANCE = 5e6

local function is_drained()
    return redis.call('EXISTS', Key.items) == 0
end

-- How far the queue's clock is ahead of the host's, for read_clock. It is not kept for a drained
-- queue, in which nothing waits for the time.
local function note_lead()
    local lead = NOW - HOST_NOW
    if Meta.lead == 0 and math.abs(lead) < CLOCK_TOLERANCE then
        return
    elseif is_drained() then
        redis.call('HDEL', KEYS[1], 'lead')
    else
        redis.call('HSET', KEYS[1], 'lead', text(lead))
    end
end

local function expire_the_rest(most_ms)
    for _, store in ipairs(STORES) do
        Expiring.expire_in(store, math.min(store.ms, most_ms))
    end
    redis.call('PEXPIRE', Key.deliveries, text(math.min(Settings.ratePerMs or 0, most_ms)))
end

-- --forget: a drained queue's keys expire, until it has an item again. `meta` is then written
-- afresh, because the Redis user need not have PERSIST.
local function schedule_forgetting()
    if FORGET_MS > 0 and is_drained() then
        redis.call('HSET', KEYS[1], 'forgetting', '1')
        redis.call('PEXPIRE', KEYS[1], text(FORGET_MS))
        expire_the_rest(FORGET_MS)
    elseif Meta.is_forgetting then
        redis.call('HDEL', KEYS[1], 'forgetting')
        local fields = redis.call('HGETALL', KEYS[1])
        redis.call('UNLINK', KEYS[1])
        redis.call('HSET', KEYS[1], unpack(fields))
        expire_the_rest(math.huge)
    end
end

local function write_meta()
    redis.call('HSET', KEYS[1], 'clock', NOW_TEXT, 'skew', text(Meta.skew),
        'puts', text(Meta.puts), 'coalesced', text(Meta.coalesced), 'acked', text(Meta.acked))
    if Outputs.added then
        redis.call('HSET', KEYS[1], 'outputsuntil', Outputs.score)
    end
    note_lead()
    schedule_forgetting()
end

-- Keys that were deleted while leased, and whose lease then expired: nobody will come for them.
local function sweep_gone()
    local members = members_due(Key.gone, 100)
    local keys = Item.keys_of(members)
    for i, record in ipairs(Item.fetch(keys, 1, #keys)) do
        if Item.open_member(Key.gone, members[i], keys[i], record) then
            Item.erase()
        end
    end
end

-- `write_more`, if given, makes writes of its own, and must not fail.
local function commit(write_more)
    for _, store in ipairs(STORES) do
        if store.added then
            Expiring.shed(store)
        end
    end
    Writes.flush()
    for _, store in ipairs(STORES) do
        if store.added then
            Expiring.expire_in(store, store.ms)
        end
    end
    if write_more then
        write_more()
    end
    -- Only a put or a setting brings a queue into being.
    if (Writes.planned or Meta.has_stepped_back) and (Meta.exists or Meta.puts > 0) then
        write_meta()
    end
    if News.for_claims and not Settings.paused then
        notify(CHANNEL)
    end
    if News.for_outputs then
        notify(ARGV[2])
    end
end
