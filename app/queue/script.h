/* For app/queue alone: how an operation gets to its script. */
#pragma once

#include "queue/lease.h"
#include "queue/queue.h"

static inline queue_call *call_of(gate_ticket *ticket)
{
    return (queue_call *)ticket;
}

/* Enters the gate. The order needs no subject, and its `likeness` must last as the operation does.
 * The ticket's `bytes` and `items` have been set. */
void script_enter(queue_call *, gate_order, answer_reader *);

/* Begins a call with what lua/modules/queue.lua expects. */
redis_call *script_begin(redis *, const redis_script *, gate_ticket *first, size_t allowance);

/* The flags among an item's options, in a put and in an answer. */
enum { OPTION_COLLECT = 1, OPTION_LOG = 2 };

/* Takes what Facts.options in lua/modules/facts.lua packs. An item without any has no bytes. */
void unpack_options(slice *rest, queue_entry *);

/* Writes a digest of `bytes` as a string. */
void script_digest(char out[DIGEST_SPACE], slice bytes);

/* Adds an argument, and frees it. */
void script_add_packed(redis_call *, buffer *packed);

/* Adds an argument for each lease's key. */
void script_add_lease_keys(redis_call *, const lease_list *);

/* Big-endian numbers of `size` bytes, as Lua's struct library has them. */
void pack_number(buffer *, int64_t number, size_t size);
void pack_text(buffer *, slice text, size_t length_size);
int64_t unpack_number(slice *rest, size_t size); /* takes it from the front; may be negative */
slice unpack_bytes(slice *rest, size_t size);
slice unpack_text(slice *rest, size_t length_size);
