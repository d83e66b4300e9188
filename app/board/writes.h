/* Takes appends to Redis. Those without guards that reach one board in one turn of the event loop
 * go as one batch, in their order, since most of a script's cost is the same for any number. */
#pragma once

#include "http/request.h"
#include "redis/redis.h"
#include "json/input.h"

typedef struct append {
    request *request;
    retention kept;
    bool sets_state;
    int64_t if_seq; /* negative if not given */
    int64_t count;

    /* `outcome` and `number` are as lua/lib/append.lua returns them, for this append's events. */
    void (*on_done)(struct append *, slice outcome, int64_t number, const fault *why);

    /* The rest is for writes.c. */
    slice key_digest, batch_digest; /* empty without an idempotency key */
    struct append *next;
} append;

/* The batch has been checked, and is copied. */
void board_write(append *, const json_batch *);
