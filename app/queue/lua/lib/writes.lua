-- Writes are planned in lists and made at the end, for two reasons. Redis does not roll back, so
-- every check must come before the first write; and one command with a hundred members costs far
-- less than a hundred commands.
--
-- They are made in stages, and within a stage removals come before additions. There is only one
-- stage unless a script changes a key twice: `must_follow` then says that the next removal may undo
-- an addition that is planned already.
-- include queue/lua/lib/queue.lua

local Writes = { planned = false, must_follow = false }

do
    -- Two tables a stage, from a key's suffix to its list: one of removals, one of additions.
    local stages = { {}, {} }

    local function new_list(lists, suffix)
        lists[suffix], Writes.planned = {}, true
        return lists[suffix]
    end

    -- The list of the members or fields to remove from a key. With `is_early`, they give way to any
    -- addition that this script plans, as those must that were chosen by reading Redis.
    function Writes.removals(suffix, is_early)
        if Writes.must_follow and not is_early then
            stages[#stages + 1], stages[#stages + 2], Writes.must_follow = {}, {}, false
        end
        local lists = stages[is_early and 1 or #stages - 1]
        return lists[suffix] or new_list(lists, suffix)
    end

    -- The list of fields and values, or of scores and members, to add to a key.
    function Writes.additions(suffix)
        local lists = stages[#stages]
        return lists[suffix] or new_list(lists, suffix)
    end

    function Writes.flush()
        local is_hash = {
            items = true, values = true, holders = true, versions = true, outputs = true,
            replies = true,
        }
        for _, lists in ipairs(stages) do
            for suffix in pairs(lists) do
                if not has_right_type[suffix] then
                    read(is_hash[suffix] and 'HLEN' or 'ZCARD', suffix)
                end
            end
        end
        for i, lists in ipairs(stages) do
            for suffix, list in pairs(lists) do
                local command = i % 2 == 1 and (is_hash[suffix] and 'HDEL' or 'ZREM')
                    or is_hash[suffix] and 'HSET' or 'ZADD'
                redis.call(command, STEM .. suffix, unpack(list))
            end
        end
    end
end

local function append(list, first, second)
    local length = #list
    list[length + 1], list[length + 2] = first, second
end
