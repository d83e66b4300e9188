-- Writing the open item: its record, and its entries in the index and the schedule.
-- include queue/lua/lib/item.lua
-- include queue/lua/lib/secret.lua

-- What the changes so far mean to those who wait.
local News = { for_claims = false, for_outputs = false, leases_ended = 0 }

local score_text = memo(text)

local function has_live_lease(stored)
    return stored.lease_end > NOW
end

-- `leased` has the keys with a lease, live or not, that the queue has.
local function refile_lease(key, stored, state)
    local before = stored.fate ~= GONE and stored.lease_end or 0
    local after = state.fate ~= GONE and state.lease_end or 0
    if after > 0 and after ~= before then
        Writes.add(Key.leased, score_text[after], key)
    elseif after == 0 and before > 0 then
        Writes.remove(Key.leased, key)
    end
    if state.lease_end < stored.lease_end and has_live_lease(stored) then
        News.leases_ended = News.leases_ended + (state.lease_end == 0 and 1 or 0)
        News.for_claims = News.for_claims or Settings.maxLeased
    end
end

-- Drops what belonged to the stored item, and is not replaced by what is saved.
local function drop_attachments(key, secret, sizes)
    local stored_secret, stored_sizes = item.stored_secret, item.stored_sizes
    local has_lease_ended = stored_secret ~= secret and stored_secret ~= NO_SECRET
    if has_lease_ended and Secret.has_holder(stored_secret) then
        Writes.remove(Key.holders, key)
    end
    if stored_sizes ~= sizes and split_sizes(stored_sizes) > 0 and split_sizes(sizes) == 0 then
        Writes.remove(Key.values, key)
    end
end

local function reschedule(key, stored, state)
    local set, has_moved = state.set, state.set ~= stored.set or item.order ~= item.stored_order
    if has_moved and stored.set then
        Writes.remove(stored.set, item.stored_order .. key)
    end
    if has_moved or state.score ~= stored.score then
        Writes.add(set, score_text[state.score], item.order .. key)
    end
    -- Waiting claims sleep until the earliest moment that they know of.
    if state.fate <= PARKED and (set ~= stored.set or state.score < stored.score) then
        News.for_claims = true
    end
end

function Item.save()
    local key, stored, state = item.key, item.stored, item.state
    local secret = state.lease_end > 0 and item.secret or NO_SECRET
    local content = item.content or Item.content()
    local record = state.bytes .. item.version .. item.sizes .. secret .. item.order .. content
    rewritten[key] = record
    if stored.set then
        drop_attachments(key, secret, item.sizes)
    end
    if stored.fate == GONE and state.fate ~= GONE then
        Writes.add(Key.index, '0', key)
    elseif stored.fate ~= GONE and state.fate == GONE then
        Writes.remove(Key.index, key)
    end
    if state.lease_end > 0 or stored.lease_end > 0 then
        refile_lease(key, stored, state)
    end
    reschedule(key, stored, state)
    Writes.add(Key.items, key, record)
    if item.apart_value then
        Writes.add(Key.values, key, item.apart_value)
    end
    Meta.coalesced = Meta.coalesced + state.coalesced
end

-- Leaves no trace of the stored item, nor of its lease.
function Item.erase()
    local key, stored = item.key, item.stored
    rewritten[key] = false
    drop_attachments(key, NO_SECRET, NO_SIZES)
    Writes.remove(Key.items, key)
    Writes.remove(stored.set, item.stored_order .. key)
    if stored.fate ~= GONE then
        Writes.remove(Key.index, key)
    end
    if stored.lease_end > 0 then
        refile_lease(key, stored, State.ABSENT)
    end
    Meta.coalesced = Meta.coalesced + item.state.coalesced
end

-- Opens the item that a member of the schedule stands for, and returns its state. Gives nil if the
-- item is not there; a member whose record is lost is dropped, lest it block the queue for ever.
function Item.open_member(set, member, key, record)
    local state = Item.open(key, record)
    if item.stored.set == set and item.order .. key == member then
        return state
    end
    Writes.remove_first(set, member)
end
