/* An operator's changes: redriving, releasing and deleting. */
#pragma once

#include "queue/walk.h"

/* One of the operations below, with the arguments that it names. */
typedef struct {
    queue_call call;
    const slice *keys;
    size_t key_count;
    queue_range range;

    /* With one key: the tag that its item must have, or "*" for any. Otherwise nothing is done, and
     * the fault is FAULT_CHANGED or FAULT_NOT_FOUND. */
    slice if_tag;

    queue_step step;
} queue_change;

/* `keys`, or with NULL one step's worth of all; `range.before` and `range.group`; `if_tag`. */
void queue_start_redrive(queue_change *);

/* `keys` and `if_tag`. */
void queue_start_release(queue_change *);

/* `range`, and `if_tag` if that is one key. */
void queue_start_delete(queue_change *);

/* The whole queue. While `step.has_more`, only logs have gone. */
void queue_start_drop(queue_change *);
