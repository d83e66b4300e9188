-- Finishing items, by an ack or a take.

local done = {}

local function finish_run(item)
    if not item.lease then
        item.stored, Writes.changed[#Writes.changed + 1] = false, item -- the take has unfiled it
    end
    item.extra.error, State.acked = nil, State.acked + 1
    Schedule.end_run(item, Queue.now)
end

-- The one place where an item's work is done. Its record's head comes after `lease_size` bytes.
-- Returns the result, and whether an output would be that of the key's latest value.
local function finish(key, record, lease_size)
    local state, flags = string.byte(record, lease_size + 2, lease_size + 3)
    if state == Record.PARKED then
        Leases.take_over(Record.open(key, record))
        return Reply.REQUEUED, false
    elseif state == Record.ABSENT or flags >= Record.HAS_EXTRA or State.turn > 0 then
        local item = Record.open(key, record)
        if item.extra.cron then
            finish_run(item)
            return Reply.DONE, false
        end
        Store.finish_rest(item)
    end
    done[#done + 1] = key
    return Reply.DONE, state == Record.WAITING
end

local function write()
    Keys.call('ZCARD', 'index')
    State.entries = State.entries - Keys.call('ZREM', 'leased', unpack(done))
        - Keys.call('ZREM', 'index', unpack(done)) - Keys.call('HDEL', 'items', unpack(done))
    State.acked = State.acked + #done
end

function Ack.take(keys, records, count)
    for i = 1, count do
        finish(keys[i], records[i], 0)
    end
    Queue.commit(#done > 0 and write)
end

-- An output is dropped unless the value that it came from is still the key's latest.
local function outputs_to_keep(at, count, ended)
    local keys, outputs = {}, {}
    for i = at + count + 1, #ARGV, 2 do
        local key = ARGV[at + ARGV[i]]
        if ended[key] == tonumber(ARGV[i]) then
            keys[#keys + 1], outputs[#keys + 1] = key, ARGV[i + 1]
        end
    end
    return keys, outputs
end

-- The leases come as one argument with all their secrets, and an argument for each key. Then come,
-- for each lease that has an output, its number and the output. Returns a result for each lease.
function Ack.leases(at)
    local words, secrets, count = ARGV, ARGV[at], #ARGV[at] / Leases.SECRET_BYTES
    local records = Keys.call('HMGET', 'items', unpack(words, at + 1, at + count))
    local results, ended, byte, sub = {}, {}, string.byte, string.sub
    for i = 1, count do
        local key, record, result = words[at + i], records[i], Reply.LOST
        local mark, size = byte(record or '', 1, 2)
        local secret = sub(secrets, (i - 1) * Leases.SECRET_BYTES + 1, i * Leases.SECRET_BYTES)
        if mark == Record.LEASED and sub(record, 3, 18) == secret and not ended[key] then
            local is_latest
            result, is_latest = finish(key, record, size)
            ended[key] = is_latest and i or 0 -- the lease whose output counts
        elseif record then
            Record.open(key, record) -- only to report damage
        end
        results[i] = result
    end

    if #words > at + count then
        Outputs.store(outputs_to_keep(at, count, ended))
    end
    Queue.commit(#done > 0 and write, Queue.settings.maxLeased or Queue.settings.groupMaxLeased)
    return table.concat(results)
end
