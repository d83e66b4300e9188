#include "board/state.h"

#include "board/change.h"
#include "config/limits.h"
#include "json/walk.h"

extern const redis_script board_write_state_script;

static void add_changes(redis_call *call, const append_op *write)
{
    redis_add_integer(call, MAX_STATE_KEYS);
    redis_add_integer(call, MAX_STATE_BYTES);
    state_change change = {0};
    buffer member = {0};
    fault checked_before;
    for (size_t i = 0; i < write->count; i++) {
        change_read(&change, write->events[i], i, &checked_before);
        member.length = 0;
        if (json_type_of(change.value) != JSON_NULL)
            buffer_printf(&member, "%.*s:%.*s", SLICE_ARGS(change.quoted_key),
                          SLICE_ARGS(change.value));
        redis_add_bytes(call, buffer_slice(&change.key));
        redis_add_bytes(call, buffer_slice(&member));
    }
    buffer_free(&change.key);
    buffer_free(&member);
}

static void explain(const append_op *write, const redis_value *answer, fault *why)
{
    (void)write, (void)answer;
    fault_set(why, FAULT_FULL, "a board's state holds at most %d keys and %d MiB", MAX_STATE_KEYS,
              MAX_STATE_BYTES / MIB);
}

const append_extension state_write = {"state", &board_write_state_script, add_changes, explain};
