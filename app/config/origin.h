/* Web origins: scheme, host and port. */
#pragma once

#include "base/slice.h"

typedef struct {
    slice scheme;
    slice host;
    int64_t port; /* the scheme's own, if none is written */
} origin;

/* Reads "https://example.com:8443". One slash may follow, as when it is copied from a browser. */
bool origin_parse(slice text, origin *);
bool origin_from_parts(slice scheme, slice host_and_port, origin *);
bool origin_equal(const origin *, const origin *);
