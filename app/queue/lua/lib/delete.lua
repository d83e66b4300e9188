-- Deleting items, and damaged records too, which mends a queue.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/step.lua

local Delete = { count = 0 }

local is_damaged = {}

-- From now on, opening a damaged record deletes it. One of a later release still stops the script.
function Delete.mend()
    function Item.excuse(key, is_newer)
        for _, suffix in ipairs({ 'items', 'values', 'index', 'leased', 'holders' }) do
            append(Writes.removals(suffix), key)
        end
        Delete.count, is_damaged[key] = Delete.count + 1, true
        return not is_newer
    end
end

-- Only its record says where a key is in the schedule. One that blocks the queue is near the
-- front; any other is dropped when its turn comes.
local function unschedule_damaged(set)
    local members = gather_scored(set, '-inf', '+inf')
    for i, key in ipairs(Item.keys_of(members)) do
        if is_damaged[key] then
            append(Writes.removals(set), members[i])
        end
    end
end

local hidden = State.transition(function(state)
    state.fate, state.priority, state.is_bytes, state.due = GONE, 0, 0, 0
    state.error, state.apart_size = '', 0
end)

-- Drops all that is known of an item but its live lease, which a new put must still wait for.
function Delete.item(state, key, record, version, random, order)
    Delete.count, News.for_outputs = Delete.count + 1, true
    if state.lease_end == 0 then
        erase(state, key, record, version, random, order)
    else
        save(hidden[state], key, record, NO_VERSION, random, order, '')
    end
end

-- The index has a key without an item only if Redis has lost the record.
function Delete.lost(key)
    append(Writes.removals('index'), key)
end

function Delete.commit()
    if next(is_damaged) then
        unschedule_damaged('dead')
        unschedule_damaged('gone')
        for priority = 0, TOP_PRIORITY do
            unschedule_damaged(DUE[priority])
        end
    end
-- include queue/lua/lib/sweep.lua
    commit()
end
