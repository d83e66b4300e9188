/* Reads a board's events. Equal reads that wait at the gate together share one call and one page.
 */
#pragma once

#include "board/page.h"
#include "board/store.h"

typedef struct read_op {
    board_ref board;
    const cursor *from;
    int64_t max_events;
    int64_t max_bytes;
    bool is_strict;     /* `max_bytes` holds even for the first event */
    bool expects_large; /* the page is known to be too large for a small call */
    bool is_bulk;       /* one of very many that a request makes */
    bool is_routine;    /* `from` is probably still the head; if it is, the page is NULL */

    /* With `expects_large`, if the page completes a larger reply: the size of that. The gate then
     * lets fewer share the call, since the worker sends them all their replies in one go. */
    size_t whole_bytes;

    void (*deliver)(struct read_op *, page *); /* hands over one reference */
    gate_ticket ticket;
} read_op;

/* Delivers exactly once, and not before this returns. Until then, `from` must not change. */
void board_read(read_op *);
