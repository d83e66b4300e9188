/* Writing to a board: plain events, and events that also set its state. */
#include "api/boards/handlers.h"
#include "board/change.h"
#include "board/writes.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"
#include "report/counters.h"

enum { LONGEST_IDEMPOTENCY_KEY = 255 };

static void reply_stored(const append *self, int64_t seq)
{
    json_writer *json = reply_json(self->request, 201);
    json_put_integer(json, "seq", seq);
    json_put_integer(json, "count", self->count);
    json_put_integer(json, "nextSeq", seq + self->count);
    reply_send(self->request);
}

static void reply_conflict(const append *self, int64_t next_seq)
{
    fault why;
    fault_set(&why, FAULT_SEQ_CONFLICT, "ifSeq is %lld, but the board's next number is %lld",
              (long long)self->if_seq, (long long)next_seq);
    json_put_integer(reply_problem_json(self->request, &why), "nextSeq", next_seq);
    reply_send(self->request);
}

static void on_done(append *self, slice outcome, int64_t number, const fault *why)
{
    request *req = self->request;
    if (why) {
        reply_fault(req, why);
    } else if (slice_is(outcome, "stored")) {
        counter_add(COUNT_EVENTS_APPENDED, self->count);
        reply_stored(self, number);
    } else if (slice_is(outcome, "replayed")) {
        reply_header(req, "Idempotent-Replayed", SLICE("true"));
        reply_stored(self, number);
    } else if (slice_is(outcome, "conflict")) {
        reply_conflict(self, number);
    } else if (slice_is(outcome, "mismatch")) {
        reply_problem(req, FAULT_IDEMPOTENCY_MISMATCH,
                      "this Idempotency-Key was used on this board for other objects");
    } else if (slice_is(outcome, "too_large")) {
        reply_problem(req, FAULT_TOO_LARGE,
                      "the batch takes %lld bytes, and a board keeps %lld (--max-board-bytes)",
                      (long long)number, (long long)req->services->settings->max_board_bytes);
    } else {
        reply_problem(req, FAULT_FULL, "a board's state holds at most %d keys and %d MiB",
                      MAX_STATE_KEYS, MAX_STATE_BYTES / MIB);
    }
}

static bool check_guards(append *self, fault *why)
{
    slice key = self->request->params[PARAM_IDEMPOTENCY_KEY];
    if (key.length > LONGEST_IDEMPOTENCY_KEY)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "Idempotency-Key is longer than %d characters",
                    LONGEST_IDEMPOTENCY_KEY);
    return query_integer(self->request, "ifSeq", 0, MAX_EXACT_INTEGER, &self->if_seq, why);
}

static bool check_batch(const append *self, const json_batch *batch, fault *why)
{
    if ((int64_t)batch->count > self->kept.max_events)
        return FAIL(why, FAULT_TOO_LARGE, "the batch has %zu events, and this board keeps %lld",
                    batch->count, (long long)self->kept.max_events);
    state_change change = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < batch->count; i++)
        valid = self->sets_state ? change_read(&change, batch->objects[i], i, why)
                                 : check_value_size(batch->objects[i], "event", i, why);
    buffer_free(&change.key);
    return valid;
}

static void start_append(request *req, bool sets_state)
{
    append *self = request_allocate(req, sizeof *self);
    *self = (append){.request = req,
                     .kept = settings_retention(req->services->settings, req->name),
                     .sets_state = sets_state,
                     .if_seq = -1,
                     .on_done = on_done};
    json_batch batch = {0};
    fault why;
    if (check_guards(self, &why) && json_batch_read(&batch, req->body, &why) &&
        check_batch(self, &batch, &why))
        board_write(self, &batch);
    else
        reply_fault(req, &why);
    json_batch_free(&batch);
}

void board_append(request *req)
{
    start_append(req, false);
}

void board_write_state(request *req)
{
    start_append(req, true);
}
