/* A page of a queue's groups, in byte order. The empty name is that of the items without a group.
 */
#pragma once

#include "queue/walk.h"

typedef struct {
    slice name;
    int64_t ready, delayed, leased, dead;
} group_counts;

typedef struct {
    queue_call call;
    slice after; /* absent for the first page */
    int64_t limit;

    queue_step step; /* whose `last_key` is a group */

    /* The rest belongs to groups.c. */
    const redis_value *groups;
    char likeness[DIGEST_SPACE];
} queue_groups;

void queue_start_groups(queue_groups *);
group_counts groups_at(const queue_groups *, size_t index);
