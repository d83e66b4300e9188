/* The Idempotency-Key header. Its standard writes the key in quotes and most clients do not, so
 * "abc" and abc are one key. */
#pragma once

#include "http/request.h"

/* All three are empty without the header, and last as long as the request. */
typedef struct {
    slice bare;

    /* For what is shared with hosts of version 1.0.0, which take the quotes for part of the key:
     * store under `as_sent`, and look under both. `other_spelling` may be empty. */
    slice as_sent;
    slice other_spelling;
} idempotency_key;

bool idempotency_key_read(request *, idempotency_key *, fault *why);
