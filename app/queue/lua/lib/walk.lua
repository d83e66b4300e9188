-- One step of a walk in byte order of key, for listing, counting and deleting.
-- ARGV from 3: prefix; the key after which to start, or ''; state or ''; a moment's two numbers.
-- include queue/lua/lib/guards.lua
-- include queue/lua/lib/step.lua

local Walk = {
    state = ARGV[5], has_moment = ARGV[6] ~= '0', moment = read_moment(ARGV[6], ARGV[7]),
}

-- The upper bound, for BYLEX, of the keys that start with `prefix`.
local function beyond_prefix(prefix)
    for last = #prefix, 1, -1 do
        local byte = string.byte(prefix, last)
        if byte < 255 then
            return '(' .. sub(prefix, 1, last - 1) .. string.char(byte + 1)
        end
    end
    return '+'
end

local LOW, HIGH = ARGV[4] == '' and '[' .. ARGV[3] or '(' .. ARGV[4], beyond_prefix(ARGV[3])

-- A step's worth of the keys in range, but at most `most`, and whether others follow them.
function Walk.keys_in(index, most)
    local keys, more = gather(function(count, last)
        local wanted = math.min(CHUNK, most + 1 - count)
        return read('ZRANGE', index, last and '(' .. last or LOW, HIGH, 'BYLEX', 'LIMIT', 0, wanted)
    end)
    more = more or #keys > most
    keys[most + 1] = nil
    return keys, more
end

-- All keys that are in the walk's state, in no order, if that is leased or dead and they are few.
local function few_keys_in_state()
    local set, low, high = 'leased', '(' .. NOW_TEXT, '+inf'
    if Walk.state == 'dead' then
        set, low, high = 'dead', '-inf', NOW_TEXT
    elseif Walk.state ~= 'leased' then
        return nil
    end
    if read('ZCOUNT', set, low, high) <= STEP_KEYS then
        local members, more = gather_scored(set, low, high)
        return not more and (set == 'dead' and Item.keys_of(members) or members)
    end
end

-- Those of `keys` that are in range, in byte order. Lua compares strings by Redis's locale, so
-- this goes by rank in the index.
local function sorted_in_range(keys)
    local first_key = Walk.keys_in('index', 1)[1]
    local first = first_key and read('ZRANK', 'index', first_key) or 0
    local beyond = first + read('ZLEXCOUNT', 'index', LOW, HIGH)
    local key_at, found = {}, {}
    for _, key in ipairs(keys) do
        local rank = read('ZRANK', 'index', key)
        if rank and rank >= first and rank < beyond then
            key_at[rank], found[#found + 1] = key, rank
        end
    end
    table.sort(found)
    for i, rank in ipairs(found) do
        found[i] = key_at[rank]
    end
    return found
end

-- A few dead or leased keys among a million are found at once, and not after a thousand steps.
local function candidates(most)
    local few = few_keys_in_state()
    if few then
        return sorted_in_range(few), false
    end
    return Walk.keys_in('index', Walk.state == '' and most or STEP_KEYS)
end

local function matches(state, ...)
    local name = state_name(state)
    if not name or (Walk.state ~= '' and Walk.state ~= name) then
        return false
    elseif not Walk.has_moment then
        return true
    end
    return is_from_before(Walk.moment, state, ...)
        and (Walk.state == '' or not has_changed_state_since(Walk.moment, state))
end

-- Calls `visit` with each item that matches; true from it stops the step short of that item.
-- `on_lost` gets the keys that only the index has. Returns the key after which to go on, or false.
function Walk.step(most, visit, on_lost)
    local keys, more = candidates(most)
    local done = for_each_item(keys, function(_, state, key, ...)
        if state.fate == GONE and on_lost then
            on_lost(key)
        end
        return matches(state, key, ...) and visit(state, key, ...)
    end)
    return (more or done < #keys) and keys[done]
end
