#include "board/page.h"

#include "base/memory.h"
#include "json/walk.h"

#include <stdlib.h>

enum { LOSS_FIELD, HEAD_FIELD, NEXT_FIELD, IDLE_FIELD, START_SEQ_FIELD, START_FIELD, EVENTS_FIELD };

static const char *const loss_names[] = {"", "expired", "ahead", "reset"};

const char *loss_name(loss lost)
{
    return loss_names[lost];
}

static loss loss_named(slice name)
{
    size_t lost = LOSS_RESET;
    while (lost > LOSS_NONE && !slice_is(name, loss_names[lost]))
        lost--;
    return (loss)lost;
}

static bool take_number(slice *rest, slice label, int64_t *number)
{
    return slice_eat(rest, label) && slice_to_integer(slice_split(rest, ','), number);
}

/* Only the envelope is read; the user's data is never decoded. */
static bool read_envelope(board_event *event, int64_t due_seq)
{
    slice rest = event->json;
    int64_t seq;
    if (!take_number(&rest, SLICE("{\"seq\":"), &seq) || seq != due_seq ||
        !take_number(&rest, SLICE("\"time\":"), &event->time_ms) ||
        !slice_eat(&rest, SLICE("\"cursor\":\"")))
        return false;
    event->cursor = slice_split(&rest, '"');
    if (slice_eat(&rest, SLICE(",\"by\":")))
        slice_eat(&rest, slice_head(rest, json_string_length(rest)));
    return slice_eat(&rest, SLICE(",\"data\":{")) && rest.length >= 2 &&
           !memcmp(rest.data + rest.length - 2, "}}", 2);
}

static bool copy_events(page *self, const redis_value *events)
{
    char *text = (char *)&self->events[self->count];
    for (size_t i = 0; i < self->count; i++) {
        slice json = redis_bytes(redis_item(events, i));
        if (!json.length)
            return false;
        self->events[i].json = (slice){text, json.length};
        text = mempcpy(text, json.data, json.length);
        *text++ = ',';
        if (!read_envelope(&self->events[i], self->start_seq + (int64_t)i))
            return false;
    }
    return true;
}

page *page_new(const redis_value *reply)
{
    const redis_value *events = redis_item(reply, EVENTS_FIELD);
    size_t count = redis_count(events), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += redis_bytes(redis_item(events, i)).length;

    page *self = memory_resize(NULL, sizeof(page) + count * (sizeof(board_event) + 1) + bytes);
    *self = (page){
        .references = 1,
        .lost = loss_named(redis_bytes(redis_item(reply, LOSS_FIELD))),
        .idle_ms = redis_integer(redis_item(reply, IDLE_FIELD)),
        .start_seq = redis_integer(redis_item(reply, START_SEQ_FIELD)),
        .count = count,
        .bytes = bytes,
    };
    int64_t next_seq = redis_integer(redis_item(reply, NEXT_FIELD));
    self->more = !self->lost && self->start_seq + (int64_t)count < next_seq;
    cursor_set(&self->head, redis_bytes(redis_item(reply, HEAD_FIELD)));
    cursor_set(&self->start, redis_bytes(redis_item(reply, START_FIELD)));
    if (copy_events(self, events))
        return self;
    free(self);
    return NULL;
}

page *page_new_failure(const fault *why)
{
    page *self = memory_zeroed(sizeof *self);
    self->references = 1;
    self->failure = memory_zeroed(sizeof *why);
    *self->failure = *why;
    return self;
}

void page_release(page *self)
{
    if (self && !--self->references) {
        free(self->failure);
        free(self);
    }
}
