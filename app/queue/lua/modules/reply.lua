-- How much a reply may carry, and the letters that it has for results.
-- include redis/lua/lib/allowance.lua

-- A reply stops at this size, though it always carries one item.
Reply.MOST_BYTES = 1048576

-- What became of an item or a lease, as in queue_result of app/queue/queue.h.
Reply.ADDED = 'a'
Reply.REPLACED = 'r'
Reply.PARKED = 'p'
Reply.STALE = 's'
Reply.SKIPPED = 'k'
Reply.DONE = 'd'
Reply.REQUEUED = 'q'
Reply.RETRYING = 't'
Reply.DEAD = 'x'
Reply.LOST = 'l'
Reply.EXTENDED = 'e'
Reply.SUPERSEDED = 'u'
Reply.EXTENDED_DELETED = 'g'
Reply.NO_LOG = 'n'

-- Why a put is refused, as app/queue/put.c reads it. A log can be FULL too.
Reply.FULL = 'F'
Reply.TOO_LARGE = 'L'
Reply.COLLECTS = 'C'
Reply.DOES_NOT_COLLECT = 'P'
Reply.IS_SCHEDULE = 'T'

function Reply.afford(bytes)
    afford(bytes, Queue.allowance)
end

-- A key is counted again for the lease that holds it, in base64. A long one is counted with JSON's
-- escapes, which cjson finds many times faster than a Lua pattern does.
function Reply.size(key, content_bytes, is_bytes)
    return #key * (4 / 3) + (#key > 128 and #cjson.encode(key) or #key)
        + content_bytes * (1 + is_bytes / 3) + 66
end
