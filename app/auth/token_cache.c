#include "auth/token_cache.h"

#include "base/invariant.h"
#include "base/memory.h"

#include <stdlib.h>

typedef struct cached_token {
    table_entry entry;
    TAILQ_ENTRY(cached_token) link;
    slice token;
    token_claims claims;
    size_t bytes;
    char texts[];
} cached_token;

/* The end of a signature tells tokens apart, and is quicker to hash than all of one. */
static slice key_of(slice token)
{
    enum { KEY_LENGTH = 32 };
    size_t skipped = token.length > KEY_LENGTH ? token.length - KEY_LENGTH : 0;
    return (slice){token.data + skipped, token.length - skipped};
}

const token_claims *token_cache_find(token_cache *self, slice token)
{
    table_entry *entry = table_find(&self->by_signature, key_of(token));
    cached_token *found = entry ? OWNER_OF(entry, cached_token, entry) : NULL;
    if (!found || !slice_equal(found->token, token))
        return NULL;
    TAILQ_REMOVE(&self->by_use, found, link);
    TAILQ_INSERT_TAIL(&self->by_use, found, link);
    return &found->claims;
}

static void drop(token_cache *self, cached_token *old)
{
    INVARIANT(self->bytes >= old->bytes);
    self->bytes -= old->bytes;
    table_remove(&self->by_signature, &old->entry);
    TAILQ_REMOVE(&self->by_use, old, link);
    free(old);
}

/* Drops the least recently used while they have expired, or take more than `room`. */
static void trim(token_cache *self, size_t room, int64_t now_ms)
{
    for (cached_token *old = TAILQ_FIRST(&self->by_use), *next; old; old = next) {
        if (self->bytes <= room && old->claims.expires_ms > now_ms)
            return;
        next = TAILQ_NEXT(old, link);
        drop(self, old);
    }
}

const token_claims *token_cache_add(token_cache *self, slice token, const token_claims *claims,
                                    int64_t now_ms)
{
    size_t bytes = sizeof(cached_token) + token.length + claims_size(claims);
    INVARIANT(bytes < TOKEN_CACHE_BYTES);
    trim(self, TOKEN_CACHE_BYTES - bytes, now_ms);
    if (TAILQ_EMPTY(&self->by_use))
        TAILQ_INIT(&self->by_use);

    cached_token *added = memory_zeroed(bytes);
    added->bytes = bytes;
    added->token = (slice){memcpy(added->texts, token.data, token.length), token.length};
    added->claims = claims_copy(claims, added->texts + token.length);
    table_insert(&self->by_signature, &added->entry, key_of(added->token));
    TAILQ_INSERT_TAIL(&self->by_use, added, link);
    self->bytes += bytes;
    return &added->claims;
}

void token_cache_free(token_cache *self)
{
    trim(self, 0, INT64_MAX);
    table_free(&self->by_signature);
    *self = (token_cache){0};
}
