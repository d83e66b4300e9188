#!lua flags=allow-oom
-- Removes a whole queue, of any release, damaged or not. So it does not open the queue.

Suffixes.unlink(table.concat({ Suffixes.DERIVED, Suffixes.OTHERS, Migration.SUFFIXES }, ' '))
redis.pcall('PUBLISH', ARGV[2], '')
return {}
