#!lua flags=no-writes
-- ARGV from 3: key.
-- Returns the item, or nothing.
Queue.open()

local item = Record.fetch({ ARGV[3] })[1]
Reply.afford(item.extra.size or 0)
return item.state == Record.ABSENT and {} or Facts.describe(item)
