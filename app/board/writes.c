#include "board/writes.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "board/change.h"
#include "board/cursor.h"
#include "board/store.h"
#include "board/turn.h"
#include "config/limits.h"
#include "json/walk.h"

enum { LONGEST_ENVELOPE = 128, MOST_SHARED_BYTES = 256 * KIB };

typedef struct {
    shared_call shared;
    redis_call *call;
    append *first, *last;
    int64_t count, bytes;
} shared_write;

static void on_answer(void *first, const redis_value *answer, const fault *why)
{
    slice outcome = redis_bytes(redis_item(answer, 0));
    int64_t number = redis_integer(redis_item(answer, 1));
    for (append *each = first, *next; each; each = next) {
        int64_t count = each->count;
        next = each->next;
        each->on_done(each, outcome, number, why);
        number += count;
    }
}

static slice keep_digest(request *req, slice bytes)
{
    buffer digest = {0};
    digest_encode(&digest, bytes);
    slice kept = request_keep(req, buffer_slice(&digest));
    buffer_free(&digest);
    return kept;
}

/* The batch's digest covers its objects alone, so a repeat may come in any of the body forms. */
static void take_digests(append *self, slice key, const json_batch *batch)
{
    buffer objects = {0};
    buffer_add_text(&objects, self->sets_state ? "state" : "events");
    for (size_t i = 0; i < batch->count; i++)
        buffer_add(&objects, batch->objects[i]);
    self->key_digest = keep_digest(self->request, key);
    self->batch_digest = keep_digest(self->request, buffer_slice(&objects));
    buffer_free(&objects);
}

/* Everything that comes before the events. */
static redis_call *begin_call(const append *self, const redis_script *script)
{
    const services *offered = self->request->services;
    char mark[MARK_LENGTH], digits[INTEGER_TEXT_SIZE];
    redis_call *call = board_call(offered->redis, script, self->request->name);
    if (self->sets_state || self->key_digest.length) {
        redis_add_key(call, "replies");
        redis_add_key(call, "replytimes");
    }
    if (self->sets_state)
        redis_add_key(call, "state");
    redis_add_channel(call);
    redis_add_integer(call, self->kept.ttl_ms);
    redis_add_integer(call, self->kept.max_events);
    redis_add_integer(call, offered->settings->max_board_bytes);
    redis_add_bytes(call, mark_draw(mark));
    redis_add_bytes(call, self->if_seq < 0 ? NO_SLICE : integer_text(self->if_seq, digits));
    redis_add_bytes(call, self->key_digest);
    redis_add_bytes(call, self->batch_digest);
    return call;
}

static void add_events(redis_call *call, const json_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        redis_add_bytes(call, batch->objects[i]);
}

static void add_state_changes(redis_call *call, const json_batch *batch)
{
    redis_add_integer(call, MAX_STATE_KEYS);
    redis_add_integer(call, MAX_STATE_BYTES);
    state_change change = {0};
    buffer member = {0};
    fault checked_before;
    for (size_t i = 0; i < batch->count; i++) {
        change_read(&change, batch->objects[i], i, &checked_before);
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

static void on_replay_answer(void *self, const redis_value *answer, const fault *why)
{
    static const fault full = {FAULT_FULL, "Redis is out of memory; nothing was written"};
    on_answer(self, answer, why || redis_count(answer) ? why : &full);
}

static void on_guarded_answer(void *context, const redis_value *answer, const fault *why)
{
    append *self = context;
    if (why && why->code == FAULT_FULL && self->key_digest.length)
        redis_send(begin_call(self, &board_replay_script), on_replay_answer, self);
    else
        on_answer(self, answer, why);
}

static void write_alone(append *self, const json_batch *batch)
{
    redis_call *call =
        begin_call(self, self->sets_state ? &board_write_state_script : &board_append_script);
    add_events(call, batch);
    if (self->sets_state)
        add_state_changes(call, batch);
    redis_send(call, on_guarded_answer, self);
}

static void on_shared_answer(void *context, const redis_value *answer, const fault *why)
{
    append *first = context;
    turn_answered(first->request->services->turn);
    on_answer(first, answer, why);
}

static void send_shared(shared_call *shared)
{
    const shared_write *self = OWNER_OF(shared, shared_write, shared);
    redis_send(self->call, on_shared_answer, self->first);
}

/* The first request's memory holds the group, and that request cannot end before it is sent. */
static shared_write *begin_shared(append *first)
{
    request *req = first->request;
    shared_write *self = request_allocate(req, sizeof *self);
    *self = (shared_write){.shared.send = send_shared,
                           .call = begin_call(first, &board_append_script),
                           .first = first};
    turn_add(req->services->turn, &self->shared, req->name);
    return self;
}

/* Together they must be a batch that the script cannot refuse for its size. */
static bool has_room(const shared_write *self, const append *joining, int64_t bytes)
{
    int64_t count = self->count + joining->count;
    bytes += self->bytes;
    return count <= MAX_BATCH && count <= joining->kept.max_events && bytes <= MOST_SHARED_BYTES &&
           bytes <= joining->request->services->settings->max_board_bytes;
}

static void write_shared(append *self, const json_batch *batch)
{
    turn *now = self->request->services->turn;
    int64_t bytes = (int64_t)batch->text.length + self->count * LONGEST_ENVELOPE;
    shared_call *found = turn_find(now, self->request->name);
    shared_write *group = found ? OWNER_OF(found, shared_write, shared) : NULL;
    if (group && has_room(group, self, bytes)) {
        group->last->next = self;
    } else {
        if (group)
            turn_send(now, found);
        group = begin_shared(self);
    }
    group->last = self;
    group->count += self->count;
    group->bytes += bytes;
    add_events(group->call, batch);
}

void board_write(append *self, const json_batch *batch)
{
    slice key = self->request->params[PARAM_IDEMPOTENCY_KEY];
    self->count = (int64_t)batch->count;
    if (key.length)
        take_digests(self, key, batch);
    if (self->sets_state || self->if_seq >= 0 || key.length)
        write_alone(self, batch);
    else
        write_shared(self, batch);
}
