-- The keys, the counters, the clock and the settings of one queue. app/docs/queue-storage.md says
-- what each key holds.
--
-- Every script gets the same start from app/queue/script.c. KEYS[1] is `meta`, and the other keys
-- are named after it: a key that is declared costs time in each call, whether it is used or not.
-- ARGV[1] has the numbers below, and ARGV[2] is the channel of those who wait for outputs.
-- include redis/lua/lib/checked.lua

local sub, pack, unpack_bytes = string.sub, struct.pack, struct.unpack

local HOST_NOW, ALLOWANCE, FORGET_MS, HOST_MAX_ATTEMPTS = unpack_bytes('>I7I4I6I4', ARGV[1])

local TOP_PRIORITY = 9
local HOUR_MS = 3600 * 1000

-- A table that computes each entry when it is first asked for.
local function memo(compute)
    return setmetatable({}, {
        __index = function(known, question)
            local answer = compute(question)
            known[question] = answer
            return answer
        end,
    })
end

-- Redis formats a number that it is given as a float, which is several times slower.
local function text(integer)
    return string.format('%d', integer)
end

local CHANNEL = sub(KEYS[1], 1, -#'-meta' - 1)

local Key = memo(function(suffix)
    return CHANNEL .. '-' .. suffix
end)

local Due = memo(function(priority)
    return CHANNEL .. '-due' .. string.char(48 + priority)
end)

local has_right_type = {} -- luacheck: ignore 241 (only scripts that write ask)

local function read(command, key, ...)
    has_right_type[key] = true
    return checked(command, key, ...)
end

local function read_meta()
    local stored = read('HMGET', KEYS[1], 'clock', 'skew', 'puts', 'coalesced', 'acked', 'lead',
        'outputsuntil', 'forgetting', 'settings')
    local function number(index, pattern)
        local value = not stored[index] and 0 or tonumber(string.match(stored[index], pattern))
        return value and value <= 2 ^ 53 and value or damaged(KEYS[1])
    end
    return {
        clock = number(1, '^%d+$'), skew = number(2, '^%d+$'), puts = number(3, '^%d+$'),
        coalesced = number(4, '^%d+$'), acked = number(5, '^%d+$'), lead = number(6, '^-?%d+$'),
        outputs_until = number(7, '^%d+$'), is_forgetting = stored[8], settings = stored[9],
        exists = stored[1], has_stepped_back = false,
    }
end

local Meta = read_meta()

-- Microseconds on Redis's clock. When that steps back, as it can at a failover, the skew takes up
-- the step: otherwise ready keys would turn delayed, and new keys would overtake them. How long ago
-- the last write was is then known only from the host's clock.
local function read_clock()
    local time = redis.call('TIME')
    local now = time[1] * 1000000 + time[2] + Meta.skew
    if now >= Meta.clock then
        return now
    end
    local estimate = math.max(Meta.clock, HOST_NOW + Meta.lead)
    Meta.skew, Meta.has_stepped_back = Meta.skew + estimate - now, true
    return estimate
end

local NOW = read_clock()
local NOW_TEXT = text(NOW)

-- Only those that differ from their defaults are there, each as a number.
local function read_settings()
    local is_json, settings = pcall(cjson.decode, Meta.settings)
    return is_json and type(settings) == 'table' and settings or damaged(KEYS[1])
end

local Settings = Meta.settings and read_settings() or {}

-- The first members of a set scored by time whose moment has come.
local function members_due(set, limit, skip)
    return read('ZRANGE', set, '-inf', NOW_TEXT, 'BYSCORE', 'LIMIT', text(skip or 0), text(limit))
end
