/* The bytes of replies that a worker's peers have yet to take.
 *
 * A crowd that asks for one large thing gets replies which differ only near their start, and the
 * socket takes that part at once. What is left of them is therefore kept once, not once each. */
#pragma once

#include "base/slice.h"

#include <sys/queue.h>

struct evbuffer;

/* A zeroed store is empty and ready. */
typedef struct {
    LIST_HEAD(, backlog_piece) large_pieces; /* the newest first */
    size_t bytes;                            /* of all pieces, each counted once */
} backlog_store;

enum { SMALL_BACKLOG_BYTES = 16 * 1024 };

/* Adds `bytes` to one connection's backlog. The store counts them until that is drained or freed.
 */
void backlog_add(backlog_store *, struct evbuffer *backlog, slice bytes);
