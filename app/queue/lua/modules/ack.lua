-- Finishing items, by an ack or a take.

local done = {}

-- The items in `done` from `alike_from` on have had the same attempt, as a batch's mostly do. They
-- are counted and noted together.
local alike_from, alike_started, alike_due, alike_attempts, alike_group = 1, nil, nil, nil, nil

local function note_alike()
    local count, floor, max = #done - alike_from + 1, math.floor, math.max
    if count > 0 and alike_due then
        local started = alike_started > 0 and alike_started or Queue.now
        local waited_ms = max(floor((started - alike_due) / 1000), 0)
        local ran_ms = max(floor((Queue.now - started) / 1000), 0)
        Tally.observe(Tally.WAITS, waited_ms, count)
        Tally.observe(Tally.RUNS, ran_ms, count)
        Endings.note(done, alike_from, #done, Endings.DONE, waited_ms, ran_ms, alike_attempts + 1,
            alike_group, '')
    end
    alike_from, alike_due = #done + 1, nil
end

local function finish_run(item)
    if not item.lease then
        item.stored, Writes.changed[#Writes.changed + 1] = false, item -- the take has unfiled it
    end
    Attempts.succeed(item)
    item.extra.error, State.acked = nil, State.acked + 1
    Schedule.end_run(item, Queue.now)
end

-- The one place where an item's work is done. Its record's head comes after `lease_size` bytes.
-- Returns the result, and whether an output would be that of the key's latest value.
local function finish(key, record, lease_size, started, output)
    local state, flags, due, attempts, group = struct.unpack(Record.ATTEMPT, record, lease_size + 2)
    if due ~= alike_due or started ~= alike_started or attempts ~= alike_attempts
        or group ~= alike_group or flags >= Record.HAS_EXTRA or state ~= Record.WAITING then
        note_alike()
    end
    if state == Record.PARKED then
        Leases.take_over(Record.open(key, record))
        return Reply.REQUEUED, false
    elseif state == Record.ABSENT or flags >= Record.HAS_EXTRA or State.turn > 0 then
        local item = Record.open(key, record)
        if item.extra.log then
            Logs.finish(item, output)
        end
        if item.extra.cron then
            finish_run(item)
            return Reply.DONE, false
        end
        Store.finish_rest(item)
    end
    done[#done + 1] = key
    alike_started, alike_attempts, alike_group = started, attempts, group
    alike_due = state == Record.WAITING and due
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
        finish(keys[i], records[i], 0, 0)
    end
    note_alike()
    Queue.commit(#done > 0 and write)
end

-- An output is dropped unless the value that it came from is still the key's latest.
local function keep_outputs(at, count, outputs, ended)
    local keys, texts = {}, {}
    for i = 1, count do
        if outputs[i] and ended[ARGV[at + i]] == i then
            keys[#keys + 1], texts[#keys + 1] = ARGV[at + i], outputs[i]
        end
    end
    Outputs.store(keys, texts)
end

-- The leases come as one argument with all their secrets, and an argument for each key. Then come,
-- for each lease that has an output, its number and the output. Returns a result for each lease.
function Ack.leases(at)
    local words, secrets, count = ARGV, ARGV[at], #ARGV[at] / Leases.SECRET_BYTES
    local records = Keys.call('HMGET', 'items', unpack(words, at + 1, at + count))
    local results, ended, outputs, sub, unpack_bytes = {}, {}, {}, string.sub, struct.unpack
    for i = at + count + 1, #words, 2 do
        outputs[tonumber(words[i])] = words[i + 1]
    end
    for i = 1, count do
        local key, record, result = words[at + i], records[i], Reply.LOST
        local mark, size, secret, started
        if record and #record >= Record.LEASE_BYTES then
            mark, size, secret, started = unpack_bytes(Record.LEASE_START, record)
        end
        if mark == Record.LEASED and not ended[key] and #record >= size + Record.HEAD_BYTES
            and secret == sub(secrets, (i - 1) * Leases.SECRET_BYTES + 1, i * Leases.SECRET_BYTES)
        then
            local is_latest
            result, is_latest = finish(key, record, size, started, outputs[i])
            ended[key] = is_latest and i or 0 -- the lease whose output counts
        elseif record then
            Record.open(key, record) -- only to report damage
        end
        results[i] = result
    end
    note_alike()

    if #words > at + count then
        keep_outputs(at, count, outputs, ended)
    end
    Queue.commit(#done > 0 and write, Queue.settings.maxLeased or Queue.settings.groupMaxLeased)
    return table.concat(results)
end
