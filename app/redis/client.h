/* What `redis` is made of, for the files that build on client.c: ping.c, listing.c and check/. */
#pragma once

#include "redis/router.h"

struct redis {
    struct event_base *base;
    redis_url url;
    redis_naming naming;
    router router;
    struct subscriber *subscriber;
    buffer scratch;
};

/* Begins a command that names no key, for the master of `slot`. */
redis_call *client_begin_at(redis *, int slot, const char *command);

/* Makes up a subject that the master of `slot` holds, with its name in `space`. Each `variant`
 * gives another. */
redis_subject client_subject_at(redis *, int slot, const char *kind, int variant,
                                char space[INTEGER_TEXT_SIZE]);
