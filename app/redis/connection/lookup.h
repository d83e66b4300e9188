/* The IP addresses of one host. hiredis would look a name up at every connect and block the
 * worker meanwhile, so a thread does it here, and the last answer serves until the next comes. */
#pragma once

#include "redis/connection/url.h"

enum { MAX_HOST_ADDRESSES = 4, NUMERIC_HOST_SIZE = 64 };

typedef struct {
    char numeric[MAX_HOST_ADDRESSES][NUMERIC_HOST_SIZE];
    size_t count;
    const char *failure; /* why there are none */
} host_addresses;

/* A zeroed lookup knows nothing yet. */
typedef struct {
    host_addresses known;
    struct lookup_job *job;
    int64_t fresh_until_ms;
} host_lookup;

/* Takes in an answer that has come, and asks again if it is old. Never blocks. While `known` has
 * neither an address nor a failure, the first answer is still awaited. */
void lookup_refresh(host_lookup *, const char *host);
void lookup_free(host_lookup *);
