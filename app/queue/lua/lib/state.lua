-- An item's state: the start of its record, with its times and counts.
--
-- Items that travel together have the same state, and decoding it into a table costs more than all
-- the commands that an item needs. So a state is decoded once for all who share it, and is never
-- changed. A transition gives the state that follows, and is computed once too.
--
-- Nothing runs when a delay or a lease ends. Instead each item is filed, in advance, in the sorted
-- set where it will then belong, scored by that moment. The passing of time alone therefore keeps
-- order, priority and the counts right, however many items it touches.
-- include queue/lua/lib/queue.lua

-- An item's fate is what it is once it has no lease. PARKED is WAITING with a value newer than the
-- one leased. GONE is a key that the queue does not have; it has a record only while a lease
-- outlives it.
local WAITING, PARKED, DEAD, GONE = 0, 1, 2, 3

local RECORD_FORMAT = 1
local STATE_LAYOUT = '>BBBBBI4I6I7I7I7'

local State = {}

-- For a parked value, `held_writes` and `attempts` are those of the value under lease; the attempts
-- are 0 unless the queue keeps them over a put. `coalesced` is added to the queue's count when the
-- state is saved. The last three fields follow from the others.
local function copy(state)
    return {
        fate = state.fate, priority = state.priority, is_bytes = state.is_bytes,
        suspect = state.suspect, attempts = state.attempts, writes = state.writes,
        held_writes = state.held_writes, due = state.due, deadline = state.deadline,
        lease_end = state.lease_end, coalesced = state.coalesced,
        set = false, score = false, bytes = false,
    }
end

local function find_place(state)
    local fate = state.fate
    state.set = fate == DEAD and Key.dead or fate == GONE and Key.gone or Due[state.priority]
    state.score = math.max(state.due, state.lease_end)
end

local function encode(state)
    local mark, count = state.suspect, state.attempts
    if state.fate == PARKED then
        mark, count = math.min(state.attempts, 255), math.min(state.held_writes, 2 ^ 31 - 1)
    end
    return pack(STATE_LAYOUT, RECORD_FORMAT, state.fate, state.priority, state.is_bytes, mark,
        count, state.writes, state.due, state.deadline, state.lease_end)
end

-- `change` gets a copy to alter, on which it may also leave notes for its caller.
function State.after(state, change)
    local changed = copy(state)
    change(changed)
    find_place(changed)
    changed.bytes = encode(changed)
    return changed
end

-- A table from any state to the one after `change`, which must depend on nothing else of the item.
function State.transition(change)
    return memo(function(state)
        return State.after(state, change)
    end)
end

-- For use in a change.
function State.end_lease(state)
    state.lease_end = 0
    if state.fate == PARKED then
        -- Unless it was acknowledged, the old value is overwritten as if the put had come now.
        state.fate, state.writes = WAITING, state.writes + state.held_writes
        state.coalesced = state.coalesced + math.min(state.held_writes, 1)
    end
end

-- This does not move the item in the schedule, so it need not be saved.
local function expire_lease(state)
    state.suspect = state.fate == PARKED and 0 or 1
    state.due = math.max(state.due, state.lease_end)
    State.end_lease(state)
end

-- From a state's bytes to the state as it is stored, or to false if they are damaged. If its lease
-- has run out since, `expired` is the state that it is in now.
State.stored = memo(function(bytes)
    local _, fate, priority, is_bytes, mark, count, writes, due, deadline, lease_end =
        unpack_bytes(STATE_LAYOUT, bytes)
    if fate > GONE or priority > TOP_PRIORITY then
        return false
    end
    local is_parked = fate == PARKED
    local state = {
        fate = fate, priority = priority, is_bytes = is_bytes, suspect = is_parked and 0 or mark,
        attempts = is_parked and mark or count, writes = writes,
        held_writes = is_parked and count or 0, due = due, deadline = deadline,
        lease_end = lease_end, coalesced = 0, set = false, score = false, bytes = bytes,
        expired = false,
    }
    find_place(state)
    state.expired = lease_end > 0 and lease_end <= NOW and State.after(state, expire_lease)
    return state
end)

State.ABSENT = {
    fate = GONE, priority = 0, is_bytes = 0, suspect = 0, attempts = 0, writes = 0, held_writes = 0,
    due = 0, deadline = 0, lease_end = 0, coalesced = 0, set = false,
}

-- As clients know it; nil for a key that the queue does not have.
function State.name(state)
    if state.fate == GONE then
        return nil
    elseif state.lease_end > 0 then
        return 'leased'
    end
    return state.fate == DEAD and 'dead' or state.due > NOW and 'delayed' or 'ready'
end
