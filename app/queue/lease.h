/* A lease is a secret and then the item's key, in base64url. Redis keeps the secret in the item's
 * record, so it needs no table from leases to keys. The leases of one claim share a secret. */
#pragma once

#include "base/buffer.h"

enum { LEASE_SECRET_BYTES = 16 };

/* Leases as scripts take them. A zeroed list is empty. */
typedef struct {
    size_t count;
    buffer secrets;
    buffer keys; /* each after its length */
} lease_list;

/* The text lasts until the next call. */
slice lease_encode(slice secret, slice key);

void lease_list_add(lease_list *, slice secret, slice key);

/* Text that is no lease is added with the empty key, which no item has. */
void lease_list_add_text(lease_list *, slice text);

void lease_list_free(lease_list *);

/* Takes the next key from what is left of a list's `keys`. */
slice lease_next_key(slice *keys);
