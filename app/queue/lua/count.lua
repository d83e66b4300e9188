#!lua flags=no-writes
-- Counts the items of one step of a walk.
-- ARGV from 3: as in modules/walk.lua.
-- Returns a step's answer: the count, 1 if there is more, the key after which to go on, the moment.
Queue.open_swept()
if Walk.state ~= 'lost' then
    Health.check_nothing_is_lost()
end

local count, last_key = 0, false
if not (Walk.state or Walk.group or Walk.has_moment) then
    count = Keys.call('ZLEXCOUNT', Walk.index, Walk.low, Walk.high)
elseif Walk.group and Walk.low == '[' and Walk.state ~= 'lost'
    and not (Walk.has_moment or Walk.is_scheduled) then
    count = Groups.counts(Walk.group)[Walk.state or 'all']
else
    last_key = Walk.step(Step.MOST_KEYS, function()
        count = count + 1
    end)
end
return { count, last_key and 1 or 0, last_key, unpack(Walk.moment) }
