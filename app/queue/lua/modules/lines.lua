-- The sorted set `lines`, which keeps each group's items apart and in order. All its scores are 0.
-- A member is the group, a zero byte, the line's number, the item's `due` and `order`, and its key.
--
-- A group has a line for each priority, with its ready items and then its delayed ones. So nothing
-- has to move when a delay ends. A further line has its dead items. Items without a group are the
-- group '', though most of those are in the backlog instead.
--
-- State.lined is the number of members, and State.priorities has a bit for each priority in use.

local pack, DEAD = struct.pack, 13
Lines.DEAD = DEAD

local function member_of(group, line, due, item)
    return pack('>sBI7I6c0', group, line, due, item.order, item.key)
end

function Lines.enter(change, group, line, due, item)
    Writes.update(change, 'lines', '0', member_of(group, line, due, item))
    State.lined, State.named = State.lined + change, State.named + (group == '' and 0 or change)
end

-- For an item without a lease; `change` is 1 to enter it, and -1 to take it out.
function Lines.file(item, change)
    local is_dead = item.state == Record.DEAD
    Lines.enter(change, item.group, is_dead and DEAD or item.priority, item.due, item)
    if not is_dead then
        State.priorities = bit.bor(State.priorities, 2 ^ item.priority)
        Writes.touch(item.group, item.order, item.priority)
    end
    if item.group ~= '' then
        Groups.file_by_time(item, change)
    end
end

-- The priorities that may have items, highest first.
function Lines.priorities()
    local used = {}
    for priority = 9, 0, -1 do
        if priority == 0 or State.priorities % 2 ^ (priority + 1) >= 2 ^ priority then
            used[#used + 1] = priority
        end
    end
    return used
end

-- The bounds, for BYLEX, of a group's lines from `first` to `last`.
function Lines.range(group, first, last)
    return pack('>c1sB', '[', group, first), pack('>c1sB', '(', group, last + 1)
end

-- The same for the items of one line whose `due` is not after `time`.
function Lines.range_until(group, line, time)
    return pack('>c1sB', '[', group, line), pack('>c1sBI7', '(', group, line, time + 1)
end

function Lines.count(low, high)
    return Keys.call('ZLEXCOUNT', 'lines', low, high)
end

function Lines.members(most, low, high)
    return Keys.call('ZRANGE', 'lines', low, high, 'BYLEX', 'LIMIT', '0', Keys.text(most))
end

function Lines.keys_of(group, members)
    local keys, key_start = {}, #group + 16
    for i = 1, #members do
        keys[i] = string.sub(members[i], key_start)
    end
    return keys
end

-- Gives a function that reads the next `count` ready items of one line.
function Lines.reader(group, priority)
    local low, high = Lines.range_until(group, priority, Queue.now)
    return function(count)
        local members = Lines.members(count, low, high)
        local items = Record.fetch(Lines.keys_of(group, members))
        for _, item in ipairs(items) do
            if item.lease or item.state ~= Record.WAITING or item.group ~= group then
                Health.blame('items')
            end
        end
        low = #members > 0 and '(' .. members[#members] or low
        return items
    end
end

-- The `due` of a line's first item, or nil.
function Lines.first_due(group, priority)
    local member = Lines.members(1, Lines.range(group, priority, priority))[1]
    return member and (struct.unpack('>I7', member, #group + 3))
end

-- The earliest of those for the group '', or math.huge.
function Lines.first_ungrouped()
    local earliest = math.huge
    for _, priority in ipairs(Lines.priorities()) do
        earliest = math.min(earliest, Lines.first_due('', priority) or math.huge)
    end
    return earliest
end
