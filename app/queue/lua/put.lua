#!lua
-- Puts the batches of any number of requests, all or none. Lacking allow-oom, it is refused when
-- Redis is out of memory.
-- ARGV from 3: the most keys that the queue may have; the requests, packed as REQUEST_LAYOUT; the
--      items, packed as ITEM_LAYOUT; all keys; all values.
-- Returns an answer for each request (see lib/replies.lua), or nothing if the queue would be full.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/replies.lua
-- include queue/lua/lib/results.lua

-- The number of items, and the digests of the idempotency key and of the batch, or empty texts.
local REQUEST_LAYOUT = '>I2Bc0Bc0'

-- The options, the version, the error.
local ITEM_LAYOUT = '>c27c7I2c0'

-- is_bytes, if_absent, is_dead, priority, attempts, delay and most delay in ms, run at in µs or -1.
local OPTIONS_LAYOUT = '>BBBBI4I6I6i7'

local FIRST_KEY = 6
local COUNT = (#ARGV - FIRST_KEY + 1) / 2

local function set_ready_time(state, options)
    if options.run_at >= 0 then
        state.due, state.deadline = math.max(options.run_at + Meta.skew, NOW), 0
        return
    end
    -- A claim clears the deadline, so an item that is backing off has none.
    if state.deadline == 0 and options.delay > 0 then
        state.deadline = NOW + options.max_delay
    end
    local due = NOW + options.delay
    state.due = state.deadline > 0 and math.min(state.deadline, due) or due
end

-- Among the keys that become ready together, a key stands where the put that chose the moment does.
local function move_ready_time(state, options)
    local before = state.due
    set_ready_time(state, options)
    state.takes_new_place = math.max(state.due, NOW) ~= math.max(before, NOW)
    if not state.takes_new_place then
        state.due = before
    end
end

-- The put takes a place of its own, at the back.
local function line_up(state, options, fate)
    state.fate, state.deadline, state.takes_new_place = fate, 0, true
    set_ready_time(state, options)
end

local function park(state, options)
    if state.fate == PARKED then
        state.coalesced = state.coalesced + 1
        move_ready_time(state, options)
    else
        state.held_writes, state.writes = state.fate == GONE and 0 or state.writes, 0
        line_up(state, options, PARKED)
    end
    return Result.PARKED
end

local function replace(state, options)
    state.coalesced = state.coalesced + 1
    if state.fate == DEAD then
        line_up(state, options, WAITING)
    elseif options.run_at >= 0 or (state.due > NOW and not state.keeps_failure) then
        move_ready_time(state, options)
    end
    return Result.REPLACED
end

local function add(state, options)
    state.writes = 0
    line_up(state, options, WAITING)
    return Result.ADDED
end

local function apply(state, options)
    local is_leased = state.lease_end > 0
    state.keeps_failure = Settings.keepBackoff and state.fate <= PARKED and state.attempts > 0
    state.result = (is_leased and park or state.fate == GONE and add or replace)(state, options)
    state.priority = math.max(state.priority, options.priority)
    state.is_bytes, state.writes, state.suspect = options.is_bytes, state.writes + 1, 0
    if not state.keeps_failure then
        state.attempts = is_leased and 0 or options.attempts
    end
    if options.is_dead and not is_leased then
        state.fate, state.due = DEAD, NOW
    end
end

local options_of = memo(function(bytes)
    local is_bytes, if_absent, is_dead, priority, attempts, delay_ms, max_delay_ms, run_at =
        unpack_bytes(OPTIONS_LAYOUT, bytes)
    local options = {
        is_bytes = is_bytes, if_absent = if_absent == 1, is_dead = is_dead == 1,
        priority = priority, attempts = attempts, delay = delay_ms * 1000,
        max_delay = max_delay_ms * 1000, run_at = run_at,
    }
    options.transition = State.transition(function(state)
        apply(state, options)
    end)
    return options
end)

local records = Item.fetch(ARGV, FIRST_KEY, COUNT)
local finished_versions = read('HLEN', Key.versions) > 0
    and read('HMGET', Key.versions, unpack(ARGV, FIRST_KEY, FIRST_KEY + COUNT - 1)) or {}
local may_have_outputs = Meta.outputs_until > NOW

local function recall_version(entry)
    local version = Expiring.content(Versions, entry) or NO_VERSION
    return #version == #NO_VERSION and version or damaged(Key.versions)
end

local function is_lower(version, than)
    return than ~= NO_VERSION and unpack_bytes('>I7', version) < unpack_bytes('>I7', than)
end

local added = 0

local function put(number, options, version, error_text)
    local key, finished = ARGV[FIRST_KEY + number - 1], finished_versions[number]
    local state = Item.open(key, records[number])
    local is_new = state.fate == GONE
    if options.if_absent and not is_new then
        return Result.SKIPPED
    end
    if is_new and finished then
        item.version = recall_version(finished)
    end
    if version ~= NO_VERSION then
        if is_lower(version, item.version) then
            return Result.STALE
        end
        item.version = version
    end
    if is_new then
        added = added + 1
        if finished then
            Expiring.forget(Versions, key)
        end
        if may_have_outputs then
            Expiring.forget(Outputs, key)
        end
    end
    state = options.transition[state]
    Meta.puts, item.state = Meta.puts + 1, state
    if state.takes_new_place then
        item.order = pack('>I7', Meta.puts)
    end
    Item.fill(ARGV[FIRST_KEY + COUNT + number - 1],
        state.keeps_failure and Item.error() or error_text)
    Item.save()
    return state.result
end

local items_read, items_at = 0, 1

-- Reads the request's items in any case, so that the next request finds its own.
local function put_batch(count, is_repeat)
    local results = {}
    for i = 1, count do
        local options, version, error_text
        options, version, error_text, items_at = unpack_bytes(ITEM_LAYOUT, ARGV[5], items_at)
        if not is_repeat then
            results[i] = put(items_read + i, options_of[options], version, error_text)
        end
    end
    items_read = items_read + count
    return table.concat(results)
end

local answers, at = {}, 1
while at <= #ARGV[4] do
    local count, key_digest, batch_digest
    count, key_digest, batch_digest, at = unpack_bytes(REQUEST_LAYOUT, ARGV[4], at)
    local earlier = key_digest ~= '' and earlier_answer(key_digest, batch_digest)
    local results = put_batch(count, earlier)
    if key_digest ~= '' and not earlier then
        replies_of_this_call[key_digest] = batch_digest .. results
        Expiring.remember(Replies, key_digest, batch_digest .. results)
    end
    answers[#answers + 1] = earlier or STORED .. results
end
if added > 0 and read('ZCARD', Key.index) + added > tonumber(ARGV[3]) then
    return {}
end
commit()
return answers
