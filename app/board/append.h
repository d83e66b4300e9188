/* Appends events to a board. Appends without guards that wait at the gate together go as one batch,
 * in their order, since most of a script's cost is the same for any number of events. */
#pragma once

#include "board/store.h"

typedef struct append_op append_op;

/* For a script that includes lua/lib/append.lua, and does more in the same step. */
typedef struct {
    const char *name; /* starts the batch's digest */
    const redis_script *script;
    void (*add_arguments)(redis_call *, const append_op *); /* they follow the events */

    /* For an answer that the script made itself, in place of appending. */
    void (*explain)(const append_op *, const redis_value *answer, fault *why);
} append_extension;

typedef struct {
    int64_t seq; /* of the first event; with FAULT_SEQ_CONFLICT, the board's next number */
    int64_t count;
    bool is_replay; /* the idempotency key was known, and nothing was written now */
} append_result;

enum { ANY_SEQ = -1 };

struct append_op {
    board_ref board;
    const slice *events; /* the data of each: JSON that is checked, stripped and within the limit */
    size_t count;
    slice by;              /* a JSON string that goes into each envelope; or absent */
    int64_t if_seq;        /* the number that the first event must get, or ANY_SEQ */
    slice idempotency_key; /* or empty */
    const append_extension *extension;
    void (*on_done)(append_op *, const append_result *, const fault *why);

    /* The rest is for append.c. */
    gate_ticket ticket;
    buffer digests; /* of the idempotency key and of the batch, equally long */
};

/* Calls on_done exactly once, and not before this returns. Nothing is copied. */
void board_write(append_op *);
