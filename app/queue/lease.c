#include "queue/lease.h"

#include "base/encoding.h"
#include "base/random.h"
#include "config/limits.h"

void lease_draw_secrets(char *secrets, size_t count)
{
    for (size_t at = 0; at < count * LEASE_SECRET_BYTES; at += sizeof(uint64_t)) {
        uint64_t bits = random_bits();
        memcpy(secrets + at, &bits, sizeof bits);
    }
}

void lease_encode(buffer *out, const char secret[LEASE_SECRET_BYTES], slice key)
{
    buffer bytes = {0};
    buffer_add(&bytes, (slice){secret, LEASE_SECRET_BYTES});
    buffer_add(&bytes, key);
    buffer_clear(out);
    base64url_encode(out, buffer_slice(&bytes));
    buffer_free(&bytes);
}

/* Base64 can spell the same bytes in several ways, of which only one was handed out. */
static bool is_spelled(slice bytes, slice text)
{
    buffer spelling = {0};
    base64url_encode(&spelling, bytes);
    bool same = slice_equal(buffer_slice(&spelling), text);
    buffer_free(&spelling);
    return same;
}

void lease_decode(buffer *out, slice text)
{
    static const char no_secret[LEASE_SECRET_BYTES];
    buffer_clear(out);
    if (base64_decode(out, text) && out->length > LEASE_SECRET_BYTES &&
        out->length <= LEASE_SECRET_BYTES + MAX_KEY_BYTES && is_spelled(buffer_slice(out), text))
        return;
    buffer_clear(out);
    buffer_add(out, (slice){no_secret, sizeof no_secret});
}
