/* The pool's counters, in memory that all workers share so that totals outlive any of them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
    COUNT_EVENTS_APPENDED,
    COUNT_EVENTS_DELIVERED,
    COUNT_RELOADS_EXPIRED,
    COUNT_RELOADS_AHEAD,
    COUNT_RELOADS_RESET,
    COUNT_REDIS_CALLS,
    COUNT_REDIS_ERRORS,
    COUNT_REDIS_RECONNECTS,
    COUNT_WORKER_RESTARTS,
    COUNT_ITEMS_PUT,
    COUNT_ITEMS_CLAIMED,
    COUNT_ITEMS_TAKEN,
    COUNT_ITEMS_ACKED,
    COUNT_ITEMS_RETRIED,
    COUNT_ITEMS_REDRIVEN,
    COUNT_ITEMS_DELETED,
    COUNTER_KINDS
} counter;

/* Zeroed memory that processes forked later share with this one. */
void *shared_memory(size_t size);

/* Call before forking. Until then the counters are the process's own. */
void counters_share(void);
void counter_add(counter, int64_t amount);
uint64_t counter_value(counter);
