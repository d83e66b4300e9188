#!lua flags=allow-oom
-- Gives leased items back unfinished.
-- ARGV from 3: 'retry', 'release', 'dead' or 'unclaim'; delay in ms or -1 to back off; error or '';
--      then the leases.
-- Returns a result for each lease.
Queue.open()

local FIRST_BACKOFF, LONGEST_BACKOFF, BRIEF_ERROR_BYTES = 1e6, 300e6, 100

local manner, delay_ms, new_error = ARGV[3], tonumber(ARGV[4]), ARGV[5]

-- A thousand errors of 4 KiB take far more room than their items, so where there is little, only
-- the start is kept. The cut leaves no half of a character.
if #new_error > BRIEF_ERROR_BYTES and #new_error * (#ARGV - 6) > Memory.spare() then
    local start = string.sub(new_error, 1, BRIEF_ERROR_BYTES)
    new_error = string.gsub(start, '[\192-\255][\128-\191]*$', '')
        .. ' [cut: Redis is short of memory]'
end

-- Up to a quarter is taken off, by the lease's own randomness, so that a failed batch spreads out.
local function retry_time(item)
    if delay_ms >= 0 then
        return Queue.now + delay_ms * 1000
    end
    local full = math.min(FIRST_BACKOFF * 2 ^ (item.attempts - 1), LONGEST_BACKOFF)
    local digest = redis.sha1hex(item.lease.secret .. item.key)
    return Queue.now + math.floor(full * (1 - tonumber(string.sub(digest, 1, 4), 16) / 0xffff / 4))
end

local give_back = manner == 'release' and Leases.refund or Leases.give_back

local function fail(item, time)
    give_back(item, time)
    item.extra.error = new_error ~= '' and new_error or item.extra.error
end

return Leases.for_each(6, function(item)
    if manner == 'unclaim' then
        -- The item reached nobody, so it gets back its attempt and its place.
        Leases.refund(item, 0)
        return Reply.REQUEUED
    elseif item.state == Record.ABSENT then
        give_back(item, Queue.now)
        return Reply.LOST
    elseif item.state == Record.PARKED then
        -- The parked value starts afresh, unless it has kept the attempts of the one that failed.
        if item.attempts > 0 and manner ~= 'dead' then
            fail(item, retry_time(item))
        else
            give_back(item, Queue.now)
            item.attempts, item.extra.error = 0, nil
        end
        return Reply.REQUEUED
    elseif manner == 'dead' or (manner == 'retry' and Leases.is_last_attempt(item)) then
        fail(item, Queue.now)
        item.state = Record.DEAD
        return Reply.DEAD
    end
    fail(item, retry_time(item))
    return Reply.RETRYING
end)
