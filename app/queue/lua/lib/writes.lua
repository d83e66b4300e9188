-- Writes are planned here and made at the end, for two reasons. Redis does not roll back, so every
-- check must come before the first write; and one command with a hundred members costs far less
-- than a hundred commands.
--
-- They are made in stages, and within a stage removals come before additions. There is only one
-- stage unless a script changes a key twice.
-- include queue/lua/lib/queue.lua

local Writes = { planned = false }

local function new_lists()
    return memo(function()
        Writes.planned = true
        return { length = 0 }
    end)
end

local stages = {}
local removals, additions, must_follow

local function begin_stage()
    removals, additions, must_follow = new_lists(), new_lists(), false
    stages[#stages + 1] = { removals = removals, additions = additions }
end

begin_stage()

-- The next removal may undo an addition that is planned already.
function Writes.follow_earlier()
    must_follow = true
end

function Writes.remove(key, member)
    if must_follow then
        begin_stage()
    end
    local list = removals[key]
    local length = list.length + 1
    list[length], list.length = member, length
end

-- For what was chosen by reading Redis: it gives way to any addition that this script plans.
function Writes.remove_first(key, member)
    local list = stages[1].removals[key]
    list.length = list.length + 1
    list[list.length] = member
end

-- A field and its value, or a score's text and its member.
function Writes.add(key, first, second)
    local list = additions[key]
    local length = list.length + 2
    list[length - 1], list[length], list.length = first, second, length
end

local HASH = { size = 'HLEN', remove = 'HDEL', add = 'HSET' }
local SORTED_SET = { size = 'ZCARD', remove = 'ZREM', add = 'ZADD' }
local HASHES = { items = HASH, values = HASH, versions = HASH, outputs = HASH, replies = HASH,
    holders = HASH }

local function commands_for(key)
    return HASHES[sub(key, #CHANNEL + 2)] or SORTED_SET
end

local function check_types(lists)
    for key in pairs(lists) do
        if not has_right_type[key] then
            read(commands_for(key).size, key)
        end
    end
end

local function send(lists, verb)
    for key, list in pairs(lists) do
        redis.call(commands_for(key)[verb], key, unpack(list, 1, list.length))
    end
end

function Writes.flush()
    for _, stage in ipairs(stages) do
        check_types(stage.removals)
        check_types(stage.additions)
    end
    for _, stage in ipairs(stages) do
        send(stage.removals, 'remove')
        send(stage.additions, 'add')
    end
end
