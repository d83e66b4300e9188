-- Guards for an operator who acts on what was shown a while ago.
-- include queue/lua/lib/facts.lua

-- Differs after anything that happens to the item, but for the extension of its lease.
local function tag_of(state, _, _, _, random, order)
    local facts = pack('>BI4I6I7', state.fate, state.attempts, state.writes, state.due)
    return sub(redis.sha1hex(facts .. state.stamp .. random .. order), 1, 16)
end

-- 'absent' or 'changed' if the key's item does not have the tag. Any item has the tag '*'.
local function refusal_by_tag(key, wanted)
    if wanted == '' then
        return nil
    elseif open_one(key).fate == GONE then
        return 'absent'
    end
    return wanted ~= '*' and tag_of(open_one(key)) ~= wanted and 'changed' or nil
end

-- Visits the items that ARGV names from `first` on, or returns why the first one's tag forbids it.
local function visit_unless_refused(first, wanted, visit)
    local refusal = refusal_by_tag(ARGV[first], wanted)
    if refusal then
        return refusal
    end
    for i, record in ipairs(Item.fetch(ARGV, first, #ARGV - first + 1)) do
        visit(open(ARGV[first + i - 1], record))
    end
end

-- A moment is the queue's time and its number of puts. Without one, it is now.
local function read_moment(time, puts)
    return time == '0' and { NOW, Meta.puts } or { tonumber(time), tonumber(puts) }
end

-- Whether the item had its place by then, and has not died since.
local function is_from_before(moment, state, _, _, _, _, order)
    local has_died_since = state_name(state) == 'dead' and state.stored.score > moment[1]
    return not has_died_since and unpack_bytes('>I7', order) <= moment[2]
end

-- Whether the item has become ready, or been leased, since then. No record says when a delay began.
local function has_changed_state_since(moment, state)
    local name = state_name(state)
    if name == 'leased' then
        local age_ms = leased_for_ms(state)
        return age_ms >= 0 and (math.floor(NOW / 1000) - age_ms) * 1000 > moment[1]
    end
    return name == 'ready' and state.due > moment[1]
end
