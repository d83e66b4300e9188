-- What became of an item or a lease: one letter each, as in queue_result of app/queue/queue.h.
local Result = {
    ADDED = 'a', REPLACED = 'r', PARKED = 'p', STALE = 's', SKIPPED = 'k',
    DONE = 'd', REQUEUED = 'q', RETRYING = 't', DEAD = 'x', LOST = 'l',
    EXTENDED = 'e', SUPERSEDED = 'u', EXTENDED_DELETED = 'g',
}
