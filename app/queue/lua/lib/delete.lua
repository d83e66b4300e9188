-- Deleting items, and damaged records too, which mends a queue.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/step.lua

local Delete = { count = 0 }

local is_damaged = {}

-- From now on, opening a damaged record deletes it.
function Delete.mend()
    function Item.on_damage(key)
        for _, suffix in ipairs({ 'items', 'values', 'index', 'leased', 'holders' }) do
            Writes.remove(Key[suffix], key)
        end
        Delete.count, is_damaged[key] = Delete.count + 1, true
    end
end

-- Only its record says where a key is in the schedule. One that blocks the queue is near the
-- front; any other is dropped when its turn comes.
local function unschedule_damaged(set)
    local members = gather_scored(set, '-inf', '+inf')
    for i, key in ipairs(Item.keys_of(members)) do
        if is_damaged[key] then
            Writes.remove(set, members[i])
        end
    end
end

local hidden = State.transition(function(state)
    state.fate, state.priority, state.is_bytes, state.due = GONE, 0, 0, 0
end)

-- Drops all that is known of the open item but its live lease, which a new put must still wait for.
function Delete.item(state)
    Delete.count, News.for_outputs = Delete.count + 1, true
    if state.lease_end == 0 then
        Item.erase()
        return
    end
    item.state, item.version = hidden[state], NO_VERSION
    Item.fill('', '')
    Item.save()
end

-- The index has a key without an item only if Redis has lost the record.
function Delete.lost(key)
    Writes.remove(Key.index, key)
end

function Delete.commit()
    if next(is_damaged) then
        unschedule_damaged(Key.dead)
        unschedule_damaged(Key.gone)
        for priority = 0, TOP_PRIORITY do
            unschedule_damaged(Due[priority])
        end
    end
    sweep_gone()
    commit()
end
