-- Guards for an operator who acts on what was shown a while ago.
-- include queue/lua/lib/item.lua

-- Differs after anything that happens to the open item, but for the extension of its lease.
local function tag()
    local state = item.state
    local facts = pack('>BI4I6I7', state.fate, state.attempts, state.writes, state.due)
    return sub(redis.sha1hex(facts .. item.secret .. item.order), 1, 16)
end

-- 'absent' or 'changed' if the key's item does not have the tag. Any item has the tag '*'.
local function refusal_by_tag(key, wanted)
    if wanted == '' then
        return nil
    elseif Item.open_one(key).fate == GONE then
        return 'absent'
    end
    return wanted ~= '*' and tag() ~= wanted and 'changed' or nil
end

-- A moment is the queue's time and its number of puts. Without one, it is now.
local function read_moment(time, puts)
    return time == '0' and { NOW, Meta.puts } or { tonumber(time), tonumber(puts) }
end

-- Whether the open item had its place by then, and has not died since.
local function is_from_before(moment)
    local state = item.state
    local has_died_since = State.name(state) == 'dead' and state.score > moment[1]
    return not has_died_since and unpack_bytes('>I7', item.order) <= moment[2]
end
