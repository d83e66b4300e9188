-- The ready items, one after the other, in the order in which claims get them.
-- include queue/lua/lib/save.lua
-- include queue/lua/lib/budget.lua
-- include queue/lua/lib/limits.lua

local Ready = {}

-- For each set, the members that this script has made ready, which Redis does not show yet.
local latecomers = {}

-- For the open item, once it has been saved. Those that become ready together go by their order.
function Ready.add_latecomer()
    local list, order = latecomers[item.state.set] or {}, unpack_bytes('>I7', item.order)
    local at = #list + 1
    while at > 1 and unpack_bytes('>I7', list[at - 1]) > order do
        at = at - 1
    end
    table.insert(list, at, item.order .. item.key)
    latecomers[item.state.set] = list
end

local priority, read_in_set, is_set_read = nil, 0, false
local set, members, keys, records, position = nil, {}, nil, nil, 0
local lost = 0

-- False when there are no more.
local function read_chunk(wanted)
    priority = priority or top_priority()
    while priority >= 0 do
        set = Due[priority]
        if is_set_read then
            members = latecomers[set] or {}
            priority, read_in_set, is_set_read = priority - 1, 0, false
        else
            members = members_due(set, wanted, read_in_set)
            read_in_set, is_set_read = read_in_set + #members, #members < wanted
        end
        if #members > 0 then
            keys, position = Item.keys_of(members), 0
            records = Item.fetch(keys, 1, #keys)
            return true
        end
    end
    return false
end

-- Opens the next item and returns its state, or nil. At most `wanted` will be asked for, this one
-- among them.
function Ready.open_next(wanted)
    while lost < CHUNK and (members[position + 1] or read_chunk(math.min(wanted, CHUNK))) do
        position = position + 1
        local state = Item.open_member(set, members[position], keys[position], records[position])
        if state then
            return state
        end
        lost = lost + 1
    end
end
