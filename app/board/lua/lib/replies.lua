-- The answers that idempotency keys were given.
-- include board/lua/lib/arguments.lua
-- include board/lua/lib/expiry.lua
-- include redis/lua/lib/checked.lua

local replies_key, reply_times_key = KEYS[4], KEYS[5]

local function find_reply(digest, at_ms)
    local time = checked('ZSCORE', reply_times_key, digest)
    local reply = checked('HGET', replies_key, digest)
    return not (time and at_ms - time >= REMEMBER_MS) and reply
end

-- Nothing, 'mismatch', or 'replayed' with the first number and the count.
local function earlier_answer(at_ms)
    local reply = find_reply(once, at_ms) or quoted and find_reply(quoted, at_ms)
    if not reply then
        return nil
    end
    local seq, earlier_fingerprint, count = string.match(reply, '^(%d+) (%S+) ?(%d*)$')
    if not seq then
        damaged(replies_key)
    elseif earlier_fingerprint ~= fingerprint then
        return { 'mismatch' }
    end
    return { 'replayed', tonumber(seq), tonumber(count) or given_count }
end

-- Each new answer clears out more old ones than it adds.
local function remember_answer(seq, count, at_ms)
    local horizon = at_ms - REMEMBER_MS
    local old = redis.call('ZRANGE', reply_times_key, 0, horizon, 'BYSCORE', 'LIMIT', 0, 16)
    if #old > 0 then
        redis.call('ZREM', reply_times_key, unpack(old))
        redis.call('HDEL', replies_key, unpack(old))
    end
    local format = count == given_count and '%d %s' or '%d %s %d'
    redis.call('HSET', replies_key, once, string.format(format, seq, fingerprint, count))
    redis.call('ZADD', reply_times_key, at_ms, once)
    redis.call('PEXPIRE', replies_key, REMEMBER_MS)
    redis.call('PEXPIRE', reply_times_key, REMEMBER_MS)
end
