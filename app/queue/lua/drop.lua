#!lua flags=allow-oom
-- Removes a whole queue, of any release, damaged or not. So it does not open the queue. Its logs go
-- first, a step at a time.
-- Returns a step's answer, as count.lua does.

local STEP_LOGS = 1000

local logs = redis.pcall('ZPOPMIN', Keys.stem .. 'logs', STEP_LOGS)
for i = 1, #logs, 2 do
    Board.remove(logs[i])
end
if #logs == 2 * STEP_LOGS then
    return { 0, 1 }
end
Board.remove('')
Suffixes.unlink(table.concat({ Suffixes.DERIVED, Suffixes.OTHERS, Migration.SUFFIXES }, ' '))
redis.pcall('PUBLISH', ARGV[2], '')
return {}
