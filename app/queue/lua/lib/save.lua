-- Writing an item: its record, and its entries in the index and the schedule. Which of those change
-- follows from its states alone, so that too is worked out once for all who share them.
-- include queue/lua/lib/item.lua
-- include queue/lua/lib/writes.lua

-- What the changes so far mean to those who wait.
local News = { for_claims = false, for_outputs = false }

local save, erase
do
    local savings, erasures = {}, {}

    -- The lists of a plan belong to one stage of the writes.
    function Item.on_reopening()
        savings, erasures, Writes.must_follow = {}, {}, true
    end

    -- `leased` has the keys with a lease, live or not, that the queue has.
    local function score_in_leased(state)
        return state.fate ~= GONE and state.lease_end or 0
    end

    -- The lists that must lose the key of an item that goes from `stored` to `state`.
    local function plan_removals(stored, state)
        local lists = {}
        if stored.fate ~= GONE and state.fate == GONE then
            lists[#lists + 1] = Writes.removals('index')
        end
        if score_in_leased(stored) > 0 and score_in_leased(state) == 0 then
            lists[#lists + 1] = Writes.removals('leased')
        end
        if stored.apart_size > 0 and state.apart_size == 0 then
            lists[#lists + 1] = Writes.removals('values')
        end
        local has_lease_ended = stored.lease_end > 0 and stored.stamp ~= state.stamp
        if has_lease_ended and string.byte(stored.stamp) == HELD then
            lists[#lists + 1] = Writes.removals('holders')
        end
        if Settings.maxLeased and state.lease_end < stored.lease_end then
            News.for_claims = true
        end
        return lists
    end

    -- Most states of one call have the same.
    local last_score, last_text = NOW, NOW_TEXT
    local function score_text(score)
        if score ~= last_score then
            last_score, last_text = score, text(score)
        end
        return last_text
    end

    -- Removals come first, since they may begin a stage.
    local function plan_saving(state)
        local stored, set, score = state.stored, State.place(state)
        local has_moved = set ~= stored.set or state.takes_new_place
        local lease_end, front, back = score_in_leased(state), State.encode(state)
        local plan = {
            key_removals = plan_removals(stored, state),
            old_set = has_moved and stored.set and Writes.removals(stored.set),
            new_set = (has_moved or score ~= stored.score) and Writes.additions(set),
            index = stored.fate == GONE and state.fate ~= GONE and Writes.additions('index'),
            leased = lease_end > 0 and lease_end ~= score_in_leased(stored)
                and Writes.additions('leased'),
            items = Writes.additions('items'),
            score = score_text(score), lease_end = lease_end > 0 and score_text(lease_end),
            front = front, back = back, has_more = false,
        }
        plan.has_more = plan.old_set or plan.key_removals[1] or state.coalesced > 0
        -- Waiting claims sleep until the earliest moment that they know of.
        if state.fate <= PARKED and (set ~= stored.set or score < stored.score) then
            News.for_claims = true
        end
        savings[state] = plan
        return plan
    end

    -- Takes an item with its new state. `value` is what the record is to hold of the value, if that
    -- is at hand; `new_order` is for a state that `takes_new_place`.
    function save(state, key, record, version, random, order, value, new_order)
        local plan = savings[state] or plan_saving(state)
        new_order = new_order or order
        record = plan.front .. version .. plan.back .. random .. new_order
            .. (state.error or sub(record, ERROR_START, state.value_start - 1))
            .. (value or sub(record, state.value_start))
        rewritten[key] = record

        -- Not with `append`: this is most of what a batch does.
        local list = plan.items
        local length = #list
        list[length + 1], list[length + 2] = key, record
        list = plan.new_set
        if list then
            length = #list
            list[length + 1], list[length + 2] = plan.score, new_order .. key
        end
        list = plan.index
        if list then
            length = #list
            list[length + 1], list[length + 2] = '0', key
        end
        list = plan.leased
        if list then
            length = #list
            list[length + 1], list[length + 2] = plan.lease_end, key
        end
        if plan.has_more then
            if plan.old_set then
                append(plan.old_set, order .. key)
            end
            for _, removals in ipairs(plan.key_removals) do
                append(removals, key)
            end
            Meta.coalesced = Meta.coalesced + state.coalesced
        end
    end

    local function plan_erasure(state)
        local plan = plan_removals(state.stored, ABSENT)
        plan[#plan + 1], plan.old_set = Writes.removals('items'), Writes.removals(state.stored.set)
        erasures[state] = plan
        return plan
    end

    -- Leaves no trace of a stored item, nor of its lease.
    function erase(state, key, _, _, _, order)
        local plan = erasures[state] or plan_erasure(state)
        local members = plan.old_set
        rewritten[key], members[#members + 1] = false, order .. key
        for i = 1, #plan do
            local list = plan[i]
            list[#list + 1] = key
        end
        if state.coalesced > 0 then
            Meta.coalesced = Meta.coalesced + state.coalesced
        end
    end
end

-- For a member of the schedule whose record is lost, lest it block the queue for ever.
local function drop_member(set, member)
    append(Writes.removals(set, true), member)
end

-- Whether an item is what a member stands for. If not, the member is dropped.
local function confirm_member(set, member, state, key, _, _, _, order)
    return state.stored.set == set and order .. key == member or drop_member(set, member)
end
