#include "queue/manage.h"

#include "base/invariant.h"
#include "config/limits.h"
#include "queue/answer.h"
#include "queue/script.h"

extern const redis_script queue_redrive_script, queue_release_script, queue_delete_script,
    queue_drop_script;

static const queue_change *change_of(gate_ticket *ticket)
{
    return (queue_change *)ticket;
}

static bool read_step(queue_call *call, const redis_value *answer, fault *why)
{
    slice refusal = redis_bytes(answer);
    ((queue_change *)call)->step = walk_read_step(answer);
    if (slice_is(refusal, "absent"))
        return FAIL(why, FAULT_NOT_FOUND, "queue %.*s has no item with that key",
                    SLICE_ARGS(call->queue.name));
    return !refusal.data ||
           FAIL(why, FAULT_CHANGED, "the item has changed since it had that tag; nothing was done");
}

static void start(queue_change *self, const gate_kind *kind, size_t items)
{
    INVARIANT(self->key_count <= MAX_BATCH);
    INVARIANT(!self->if_tag.length || self->key_count == 1 || self->range.is_one_key);
    size_t bytes = self->range.prefix.length + self->range.after.length;
    for (size_t i = 0; i < self->key_count; i++)
        bytes += self->keys[i].length;
    self->call.ticket.bytes = (uint32_t)bytes;
    self->call.ticket.items = (uint32_t)items;
    script_enter(&self->call, (gate_order){.kind = kind}, read_step);
}

static redis_call *with_keys(redis_call *call, const queue_change *self)
{
    for (size_t i = 0; i < self->key_count; i++)
        redis_add_bytes(call, self->keys[i]);
    return call;
}

static redis_call *begin_guarded(redis *store, const redis_script *script, gate_ticket *first,
                                 size_t allowance)
{
    redis_call *call = script_begin(store, script, first, allowance);
    redis_add_bytes(call, change_of(first)->if_tag);
    return call;
}

static redis_call *build_redrive(redis *store, gate_ticket *first, size_t allowance)
{
    const queue_change *self = change_of(first);
    redis_call *call = begin_guarded(store, &queue_redrive_script, first, allowance);
    redis_add_integer(call, self->range.before.time);
    redis_add_integer(call, self->range.before.puts);
    walk_add_group(call, self->range.group);
    redis_add_bytes(call, self->keys ? SLICE("keys") : SLICE("all"));
    return with_keys(call, self);
}

void queue_start_redrive(queue_change *self)
{
    static const gate_kind kind = {"redrive", GATE_ALONE, build_redrive, script_answer};
    start(self, &kind, self->keys ? self->key_count : STEP_KEYS);
}

static redis_call *build_release(redis *store, gate_ticket *first, size_t allowance)
{
    return with_keys(begin_guarded(store, &queue_release_script, first, allowance),
                     change_of(first));
}

void queue_start_release(queue_change *self)
{
    static const gate_kind kind = {"release", GATE_ALONE, build_release, script_answer};
    start(self, &kind, self->key_count);
}

static redis_call *build_delete(redis *store, gate_ticket *first, size_t allowance)
{
    redis_call *call = script_begin(store, &queue_delete_script, first, allowance);
    walk_add_range(call, &change_of(first)->range);
    redis_add_bytes(call, change_of(first)->if_tag);
    return call;
}

void queue_start_delete(queue_change *self)
{
    static const gate_kind kind = {"delete keys", GATE_ALONE, build_delete, script_answer};
    start(self, &kind, self->range.is_one_key ? 1 : STEP_KEYS);
}

static redis_call *build_drop(redis *store, gate_ticket *first, size_t allowance)
{
    return script_begin(store, &queue_drop_script, first, allowance);
}

void queue_start_drop(queue_change *self)
{
    static const gate_kind kind = {"delete queue", GATE_ALONE, build_drop, script_answer};
    start(self, &kind, self->step.has_more ? STEP_KEYS : 1);
}
