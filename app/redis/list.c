/* Listings: one SCAN a page, master after master. A page's `next` is SLOT-CURSOR, where SLOT is the
 * lowest slot of the master to go on with, so that it means the same to every worker. */
#include "base/memory.h"
#include "config/name.h"
#include "redis/client.h"

#include <event2/event.h>
#include <stdlib.h>

enum { MAX_CURSOR_DIGITS = 19 };

typedef struct {
    redis *client;
    int slot;
    buffer before_name, after_name;
    redis_names_callback *callback;
    void *context;
} listing;

static void finish(listing *self, const redis_names *page, const fault *why)
{
    self->callback(self->context, page, why);
    buffer_free(&self->before_name);
    buffer_free(&self->after_name);
    free(self);
}

static slice name_in_key(const listing *self, slice key)
{
    if (!slice_eat(&key, buffer_slice(&self->before_name)) || key.length < self->after_name.length)
        return NO_SLICE;
    return slice_head(key, key.length - self->after_name.length);
}

static slice write_next(buffer *out, const listing *self, slice cursor)
{
    int slot = slice_is(cursor, "0") ? client_next_master(self->client, self->slot) : self->slot;
    if (slot == NO_SLOT)
        return NO_SLICE;
    buffer_printf(out, "%d-%.*s", slot, SLICE_ARGS(cursor));
    return buffer_slice(out);
}

static void on_scanned(void *context, const redis_value *value, const fault *why)
{
    listing *self = context;
    if (why) {
        finish(self, NULL, why);
        return;
    }
    const redis_value *keys = redis_item(value, 1);
    slice *names = memory_zeroed((redis_count(keys) + 1) * sizeof *names);
    buffer next = {0};
    redis_names page = {names, 0, write_next(&next, self, redis_bytes(redis_item(value, 0)))};
    for (size_t i = 0; i < redis_count(keys); i++) {
        slice name = name_in_key(self, redis_bytes(redis_item(keys, i)));
        if (name_is_valid(name))
            names[page.count++] = name;
    }
    finish(self, &page, NULL);
    buffer_free(&next);
    free(names);
}

static void on_bad_cursor(evutil_socket_t descriptor, short what, void *context)
{
    (void)descriptor, (void)what;
    static const fault why = {FAULT_INVALID_CURSOR, "from must come from an earlier page's next"};
    finish(context, NULL, &why);
}

static bool read_from(listing *self, slice from, slice *cursor)
{
    int64_t slot = 0;
    if (!slice_to_integer(slice_split(&from, '-'), &slot) ||
        slot >= (self->client->cluster ? SLOT_COUNT : 1))
        return false;
    self->slot = (int)slot;
    *cursor = slice_span(&from, "0123456789");
    return cursor->length && cursor->length <= MAX_CURSOR_DIGITS && !from.length;
}

static void add_literally(buffer *pattern, const buffer *text)
{
    for (size_t i = 0; i < text->length; i++) {
        buffer_add_char(pattern, '\\');
        buffer_add_char(pattern, text->data[i]);
    }
}

static void scan(listing *self, slice cursor)
{
    buffer pattern = {0};
    add_literally(&pattern, &self->before_name);
    buffer_add_char(&pattern, '*');
    add_literally(&pattern, &self->after_name);
    redis_call *call = call_plain(self->client, self->slot,
                                  WORDS(SLICE("SCAN"), cursor, SLICE("MATCH"),
                                        buffer_slice(&pattern), SLICE("COUNT"), SLICE("1000")));
    redis_send(call, on_scanned, self);
    buffer_free(&pattern);
}

void redis_list(redis *client, const char *kind, const char *suffix, slice from,
                redis_names_callback *callback, void *context)
{
    listing *self = memory_zeroed(sizeof *self);
    *self = (listing){.client = client, .callback = callback, .context = context};
    subject_add_stem(&self->before_name, client, (redis_subject){kind, SLICE("")});
    if (client->cluster)
        self->before_name.length--; /* the closing brace comes after the name */
    buffer_printf(&self->after_name, "%s-%s", client->cluster ? "}" : "", suffix);
    slice cursor = SLICE("0");
    if (!from.data || read_from(self, from, &cursor))
        scan(self, cursor);
    else
        event_base_once(client->base, -1, EV_TIMEOUT, on_bad_cursor, self, NULL);
}
