#!lua flags=no-writes
-- Returns the ms until a claim would get an item: 0 if it would now, or -1 if time will bring none.
-- include queue/lua/lib/limits.lua

-- Only a script that writes can set the queue's clock going again.
return Meta.has_stepped_back and 0 or ms_until_claimable()
