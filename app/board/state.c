/* Writing the state; snapshot.c reads it. */
#include "board/state.h"

#include "base/memory.h"
#include "board/change.h"
#include "config/limits.h"
#include "json/walk.h"

extern const redis_script board_write_state_script, board_expire_state_script;

static void add_text(redis_call *call, buffer *text)
{
    redis_add_bytes(call, buffer_slice(text));
    text->length = 0;
}

/* In the order of lua/write_state.lua. */
static void add_change(redis_call *call, const state_change *change, buffer *text)
{
    redis_add_bytes(call, buffer_slice(&change->key));
    if (json_type_of(change->value) != JSON_NULL) {
        change_add_quoted_key(change, text);
        buffer_add_char(text, ':');
        buffer_add(text, change->value);
    }
    add_text(call, text);
    if (!change->is_plain) {
        buffer_add(text, SLICE("{\"key\":"));
        change_add_quoted_key(change, text);
        buffer_printf(text, ",\"value\":%.*s}", SLICE_ARGS(change->value));
    }
    add_text(call, text);
    redis_add_integer(call, change->ttl_ms);
    redis_add_bytes(call, change->if_value);
}

static void add_changes(redis_call *call, const append_op *write)
{
    redis_add_integer(call, MAX_STATE_KEYS);
    redis_add_integer(call, MAX_STATE_BYTES);
    redis_add_integer(call, GATE_SMALL_REPLY);
    state_change change = {0};
    buffer text = {0};
    fault checked_before;
    for (size_t i = 0; i < write->count; i++) {
        change_read(&change, write->events[i], i, &checked_before);
        add_change(call, &change, &text);
    }
    buffer_free(&change.key);
    buffer_free(&text);
}

static void explain(const append_op *write, const redis_value *answer, fault *why)
{
    if (!slice_is(redis_bytes(redis_item(answer, 0)), "changed")) {
        fault_set(why, FAULT_FULL, "a board's state holds at most %d keys and %d MiB",
                  MAX_STATE_KEYS, MAX_STATE_BYTES / MIB);
        return;
    }
    state_write_op *self = OWNER_OF(write, state_write_op, append);
    self->refused = (size_t)redis_integer(redis_item(answer, 1)) - 1;
    self->current = redis_bytes(redis_item(answer, 2));
    fault_set(why, FAULT_CHANGED, "the key of object %zu does not have the value in ifValue",
              self->refused + 1);
}

void state_write(state_write_op *self)
{
    static const append_extension writing = {.name = "state",
                                             .script = &board_write_state_script,
                                             .add_arguments = add_changes,
                                             .explain = explain};
    self->append.extension = &writing;
    board_write(&self->append);
}

static void add_nothing(redis_call *call, const append_op *expiry)
{
    (void)call, (void)expiry;
}

/* Most often a key or two are due, but there may be a thousand. So an expiry counts as the most
 * that a small call can be: it waits behind no large one, and few are in flight together. */
void state_expire(append_op *self)
{
    static const append_extension expiring = {.name = "expiry",
                                              .script = &board_expire_state_script,
                                              .add_arguments = add_nothing,
                                              .is_shared = true,
                                              .own_items = GATE_SMALL_ITEMS};
    *self = (append_op){
        .board = self->board, .if_seq = ANY_SEQ, .extension = &expiring, .on_done = self->on_done};
    board_write(self);
}
