/* A page's `next` is SLOT-CURSOR, where SLOT is the lowest slot of the master to go on with, so
 * that it means the same to every worker. */
#include "redis/listing.h"

#include "config/name.h"
#include "redis/client.h"

/* Redis's cursors use all of 64 bits. */
static bool is_cursor(slice text)
{
    slice largest = SLICE("18446744073709551615"), rest = text;
    if (!slice_span(&rest, "0123456789").length || rest.length || text.length > largest.length)
        return false;
    return text.length < largest.length || memcmp(text.data, largest.data, largest.length) <= 0;
}

bool redis_listing_init(redis_listing *self, redis *client, const char *kind, const char *suffix,
                        slice from, fault *why)
{
    int64_t slot = 0;
    slice cursor = from.data ? from : SLICE("0-0");
    if (!slice_to_integer(slice_split(&cursor, '-'), &slot) ||
        slot >= topology_slot_count(client->router.topology) || !is_cursor(cursor))
        return FAIL(why, FAULT_INVALID_CURSOR, "from must come from an earlier page's next");
    *self =
        (redis_listing){.client = client, .suffix = suffix, .slot = (int)slot, .cursor = cursor};
    self->subject = client_subject_at(client, self->slot, kind, 0, self->name);
    return true;
}

/* What the listed keys have before and after a name. Both last until the next call. */
static void find_surroundings(const redis_listing *self, slice *before, slice *after)
{
    buffer *text = &self->client->scratch;
    text->length = 0;
    naming_add_before_name(&self->client->naming, self->subject.kind, text);
    size_t split = text->length;
    naming_add_after_name(&self->client->naming, text);
    buffer_add_char(text, '-');
    buffer_add_text(text, self->suffix ? self->suffix : "");
    *before = (slice){text->data, split};
    *after = (slice){text->data + split, text->length - split};
}

static void add_literally(buffer *pattern, slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        buffer_add_char(pattern, '\\');
        buffer_add_char(pattern, text.data[i]);
    }
}

redis_call *redis_listing_begin(const redis_listing *self, slice prefix)
{
    slice before, after;
    buffer pattern = {0};
    find_surroundings(self, &before, &after);
    add_literally(&pattern, before);
    add_literally(&pattern, prefix);
    buffer_add_char(&pattern, '*');
    add_literally(&pattern, after);
    if (!self->suffix)
        buffer_add_char(&pattern, '*');
    redis_call *call = client_begin_at(self->client, self->slot, "SCAN");
    redis_add_bytes(call, self->cursor);
    redis_add_bytes(call, SLICE("MATCH"));
    redis_add_bytes(call, buffer_slice(&pattern));
    redis_add_bytes(call, SLICE("COUNT"));
    redis_add_integer(call, REDIS_LISTING_KEYS);
    buffer_free(&pattern);
    return call;
}

size_t redis_listing_count(const redis_value *reply)
{
    return redis_count(redis_item(reply, 1));
}

slice redis_listing_name(const redis_listing *self, const redis_value *reply, size_t index)
{
    slice before, after, key = redis_bytes(redis_item(redis_item(reply, 1), index));
    find_surroundings(self, &before, &after);
    while (!self->suffix && key.length && key.data[key.length - 1] != '-')
        key.length--;
    if (!slice_eat(&key, before) || key.length < after.length)
        return NO_SLICE;
    slice name = slice_head(key, key.length - after.length);
    return name_is_valid(name) ? name : NO_SLICE;
}

bool redis_listing_next(const redis_listing *self, const redis_value *reply, buffer *out)
{
    slice cursor = redis_bytes(redis_item(reply, 0));
    int slot = self->slot;
    if (slice_is(cursor, "0"))
        slot = topology_next_master(self->client->router.topology, slot);
    if (slot != NO_SLOT)
        buffer_printf(out, "%d-%.*s", slot, SLICE_ARGS(cursor));
    return slot != NO_SLOT;
}
