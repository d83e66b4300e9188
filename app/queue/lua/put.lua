#!lua
-- Puts the batches of any number of requests, all or none. Lacking allow-oom, it is refused when
-- Redis is out of memory.
-- ARGV from 3: the most keys that the queue may have; the requests; all keys; all values.
-- Returns an answer for each request, or nothing if the queue would be full.
Queue.open()

-- A request is the digests of its idempotency key and of its batch, or empty texts; the seed of its
-- generated keys; and its number of items. Runs of items with the same options follow: how many,
-- the options, and their versions. Options that are all at their defaults are empty.
local REQUEST_LAYOUT, RUN_LAYOUT, STORED = '>Bc0Bc0Bc0I2', '>I2I2c0I2c0', 'S'

-- Load.
local words, state, now, COUNT = ARGV, State, Queue.now, (#ARGV - 4) / 2
local records = Keys.call('HMGET', 'items', unpack(words, 5, 4 + COUNT))
local finished = state.versions_until > now
    and Keys.call('HMGET', 'versions', unpack(words, 5, 4 + COUNT))

-- Most puts bring a new key with no options. Its record is made at once, and it joins the backlog.
-- `known` has what this call has made of each key: such a record, or else an item.
local listed, fields, added, known = {}, {}, {}, {}
local first_listed, last_listed = nil, state.puts -- the orders of those in `listed`

local function add(key, value)
    local count, order = #listed + 1, state.puts + 1
    local record = struct.pack(Record.WHOLE, Record.FORMAT, Record.WAITING, 0, now, order,
        state.front + state.listed + count, 0, 0, 1, 0, '', 0, '', value)
    listed[count], fields[2 * count - 1], fields[2 * count], known[key] = key, key, record, record
    first_listed, last_listed = first_listed or order, order
    state.puts, added[#added + 1] = order, key
    return Reply.ADDED
end

local function write()
    local index = {}
    for i = 1, #listed do
        index[2 * i - 1], index[2 * i] = '0', listed[i]
    end
    Keys.call('RPUSH', 'backlog', unpack(listed))
    state.entries = state.entries + Keys.call('HSET', 'items', unpack(fields))
        + Keys.call('ZADD', 'index', unpack(index))
end

local function put(number, options, version)
    local key, value = words[4 + number], words[4 + COUNT + number]
    local old, last_version = known[key] or records[number], finished and finished[number]
    if options == '' and not (version or old or last_version) then
        return add(key, value)
    end
    known[key] = type(old) == 'table' and old or Record.open(key, old)
    return Placing.put(known[key], Placing.options(options), value, version, last_version, added)
end

-- Change. A repeat is read too, so that the next request finds its own items.
local answers, number, at = {}, 0, 1
while number < COUNT do
    local key_digest, batch_digest, seed, size
    key_digest, batch_digest, seed, size, at = struct.unpack(REQUEST_LAYOUT, words[4], at)
    local earlier = key_digest ~= '' and Repeats.earlier_answer(key_digest, batch_digest)
    local results, first = {}, number
    while number < first + size do
        local count, options, versions
        count, options, versions, at = struct.unpack(RUN_LAYOUT, words[4], at)
        for i = 1, earlier and 0 or count do
            local version = versions ~= '' and struct.unpack('>I7', versions, 7 * i - 6)
            results[number - first + i] = put(number + i, options, version)
        end
        number = number + count
    end
    local answer = table.concat(results) .. seed
    if key_digest ~= '' and not earlier then
        Repeats.note(key_digest, batch_digest, answer)
    end
    answers[#answers + 1] = earlier or STORED .. answer
end

-- Check, and write. A key that comes back has no finished version or output any more.
if #added > 0 and Keys.call('ZCARD', 'index') + #added > tonumber(words[3]) then
    return {}
end
if finished then
    Expiring.forget(Expiring.VERSIONS, added)
end
if state.outputs_until > now then
    Outputs.forget(added)
end
if #listed < COUNT or state.turn > 0 then
    Writes.last_listed = last_listed
    if first_listed then
        Writes.touch('', first_listed)
    end
end
state.listed = state.listed + #listed
Queue.commit(#listed > 0 and write, #listed > 0)
return answers
