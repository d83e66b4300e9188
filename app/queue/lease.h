/* A lease is a random secret and then the item's key, in base64url. Redis keeps the secret in the
 * item's record, so it needs no table from leases to keys. */
#pragma once

#include "api/queues/fields.h"
#include "base/buffer.h"

enum { LEASE_SECRET_BYTES = 16, DEFAULT_LEASE_MS = 30000 };

#define MAX_LEASE_MS DAY_MS

void lease_draw_secrets(char *secrets, size_t count);

/* This and the next replace what `out` held. */
void lease_encode(buffer *out, const char secret[LEASE_SECRET_BYTES], slice key);

/* Gives the secret, then the key. Text that is no lease gives the empty key, which no item has. */
void lease_decode(buffer *out, slice text);
