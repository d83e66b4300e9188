/* The tokens that a worker has verified, so that a poll costs a look-up and not a signature. It
 * says nothing about time: whoever uses the claims checks that. A zeroed cache is empty and ready.
 */
#pragma once

#include "auth/claims.h"
#include "base/table.h"
#include "base/units.h"

#include <sys/queue.h>

enum { TOKEN_CACHE_BYTES = 16 * MIB };

typedef struct {
    table by_signature;
    TAILQ_HEAD(, cached_token) by_use; /* the least recently used first */
    size_t bytes;
} token_cache;

/* Claims that these return last until the next token is added. */
const token_claims *token_cache_find(token_cache *, slice token);
const token_claims *token_cache_add(token_cache *, slice token, const token_claims *,
                                    int64_t now_ms);
void token_cache_free(token_cache *);
