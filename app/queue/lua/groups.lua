#!lua flags=no-writes
-- One page of the groups that have items, in byte order. The first is '', the items without one.
-- ARGV from 3: '=' and the group after which to start, or ''; the limit.
-- Returns the group after which the walk goes on, if it does; and for each group its name and the
-- numbers of its ready, delayed, leased and dead items.
Queue.open_swept()
Health.check_nothing_is_lost()

-- A group takes four commands, and one for each priority.
local most = math.min(tonumber(ARGV[4]), math.floor(2500 / (4 + #Lines.priorities())))

local page, last = {}, false
local group = ARGV[3] == '' and '' or Groups.after(string.sub(ARGV[3], 2))
local looked_at = 0
while group and #page < most and looked_at <= most do
    local counts = Groups.counts(group)
    if counts.all > 0 then
        page[#page + 1] = { group, counts.ready, counts.delayed, counts.leased, counts.dead }
    end
    last, group, looked_at = group, Groups.after(group), looked_at + 1
end
return { group and last or false, page }
