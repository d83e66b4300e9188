#include "queue/lease.h"

#include "base/encoding.h"
#include "base/invariant.h"
#include "config/limits.h"
#include "queue/packing.h"

enum { KEY_LENGTH_BYTES = 2, LONGEST_LEASE = (LEASE_SECRET_BYTES + MAX_KEY_BYTES + 2) / 3 * 4 };

slice lease_encode(slice secret, slice key)
{
    static buffer bytes, text;
    bytes.length = text.length = 0;
    buffer_add(&bytes, secret);
    buffer_add(&bytes, key);
    base64url_encode(&text, buffer_slice(&bytes));
    return buffer_slice(&text);
}

void lease_list_add(lease_list *self, slice secret, slice key)
{
    INVARIANT(secret.length == LEASE_SECRET_BYTES);
    buffer_add(&self->secrets, secret);
    pack_text(&self->keys, key, KEY_LENGTH_BYTES);
    self->count++;
}

void lease_list_add_text(lease_list *self, slice text)
{
    static const char no_secret[LEASE_SECRET_BYTES];
    static buffer bytes;
    bytes.length = 0;
    bool is_base64 = text.length <= LONGEST_LEASE && base64_decode(&bytes, text);
    slice key = buffer_slice(&bytes), secret = unpack_bytes(&key, LEASE_SECRET_BYTES);
    /* Base64 can spell the same bytes in several ways, of which only one was handed out. */
    if (is_base64 && key.length && slice_equal(lease_encode(secret, key), text))
        lease_list_add(self, secret, key);
    else
        lease_list_add(self, (slice){no_secret, sizeof no_secret}, SLICE(""));
}

void lease_list_free(lease_list *self)
{
    buffer_free(&self->secrets);
    buffer_free(&self->keys);
    self->count = 0;
}

slice lease_next_key(slice *keys)
{
    return unpack_text(keys, KEY_LENGTH_BYTES);
}
