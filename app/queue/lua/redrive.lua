#!lua flags=allow-oom
-- Makes dead items ready, with their attempts afresh.
-- ARGV from 3: the tag that the first key's item must have, or ''; a moment's two numbers; then
--      'all' for one step's worth of those that were dead by then, or 'keys' and the keys.
-- Returns a step's answer, as count.lua does, or why the tag forbids it.
-- include queue/lua/lib/commit.lua
-- include queue/lua/lib/guards.lua
-- include queue/lua/lib/step.lua

local FIRST_KEY = 7

local moment, redriven = read_moment(ARGV[4], ARGV[5]), 0

local revived = State.transition(function(state)
    state.fate, state.due, state.attempts, state.suspect, state.error = WAITING, NOW, 0, 0, ''
end)

local function redrive(state, ...)
    if state_name(state) == 'dead' and state.stored.score <= moment[1] then
        redriven = redriven + 1
        save(revived[state], ...)
    end
end

-- Returns whether there are more.
local function redrive_step()
    local members, more = gather_scored('dead', '-inf', text(math.min(moment[1], NOW)))
    local done = for_each_item(Item.keys_of(members), function(number, ...)
        if confirm_member('dead', members[number], ...) then
            redrive(...)
        end
    end)
    return more or done < #members
end

local refusal = visit_unless_refused(FIRST_KEY, ARGV[3], redrive)
if refusal then
    return refusal
end
local more = ARGV[6] == 'all' and redrive_step()
commit()
return { redriven, more and 1 or 0, false, unpack(moment) }
