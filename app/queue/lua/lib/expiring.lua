-- What a queue remembers for a while: the versions and the outputs of finished keys, and the
-- answers to puts that had an idempotency key.
--
-- Each is a hash, whose entries end with the time to forget them, and a set of its fields scored by
-- that time. Those that a delete by prefix must find have an index too. The keys expire when their
-- last entry does; a queue that is never idle for that long sheds old entries as it adds new ones.
-- include queue/lua/lib/writes.lua

local TIME_LAYOUT, TIME_BYTES = '>I7', 7

local Versions = { hash = 'versions', times = 'versiontimes', index = 'versionindex', ms = HOUR_MS }
local Outputs = { hash = 'outputs', times = 'outputtimes', index = 'outputindex', ms = HOUR_MS }
local Replies = { hash = 'replies', times = 'replytimes', ms = HOUR_MS / 6 }

local Expiring = {}

function Expiring.keys(store)
    return { Key[store.hash], Key[store.times], store.index and Key[store.index] }
end

-- What an entry holds, or nil if there is none or its time is up.
function Expiring.content(store, entry)
    if not entry then
        return nil
    elseif #entry <= TIME_BYTES then
        damaged(Key[store.hash])
    end
    local until_time = unpack_bytes(TIME_LAYOUT, entry, #entry - TIME_BYTES + 1)
    return until_time > NOW and sub(entry, 1, -TIME_BYTES - 1) or nil
end

function Expiring.remember(store, field, content)
    if not store.added then
        local until_time = NOW + store.ms * 1000
        store.added, store.keys = 0, Expiring.keys(store)
        store.ending, store.score = pack(TIME_LAYOUT, until_time), text(until_time)
    end
    local keys = store.keys
    store.added = store.added + 1
    Writes.add(keys[1], field, content .. store.ending)
    Writes.add(keys[2], store.score, field)
    if keys[3] then
        Writes.add(keys[3], '0', field)
    end
end

function Expiring.forget(store, field)
    store.keys = store.keys or Expiring.keys(store)
    for _, key in ipairs(store.keys) do
        Writes.remove_first(key, field)
    end
end

-- Before the writes are made.
function Expiring.shed(store)
    for _, field in ipairs(members_due(Key[store.times], store.added + 100)) do
        Expiring.forget(store, field)
    end
end

-- After them.
function Expiring.expire_in(store, ms)
    for _, key in ipairs(Expiring.keys(store)) do
        redis.call('PEXPIRE', key, text(ms))
    end
end
