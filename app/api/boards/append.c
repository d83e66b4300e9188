/* Writing to a board: plain events, and events that also set its state. */
#include "api/board_ref.h"
#include "api/boards/handlers.h"
#include "board/change.h"
#include "board/state.h"
#include "http/problem.h"
#include "http/query.h"
#include "json/input.h"

enum { LONGEST_IDEMPOTENCY_KEY = 255 };

static void on_done(append_op *self, const append_result *result, const fault *why)
{
    request *req = request_of(&self->board);
    if (why && why->code == FAULT_SEQ_CONFLICT) {
        json_put_integer(reply_problem_json(req, why), "nextSeq", result->seq);
        reply_send(req);
    } else if (why) {
        reply_fault(req, why);
    } else {
        if (result->is_replay)
            reply_header(req, "Idempotent-Replayed", SLICE("true"));
        json_writer *json = reply_json(req, 201);
        json_put_integer(json, "seq", result->seq);
        json_put_integer(json, "count", result->count);
        json_put_integer(json, "nextSeq", result->seq + result->count);
        reply_send(req);
    }
}

static bool check_guards(const request *req, append_op *self, fault *why)
{
    if (self->idempotency_key.length > LONGEST_IDEMPOTENCY_KEY)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "Idempotency-Key is longer than %d characters",
                    LONGEST_IDEMPOTENCY_KEY);
    return query_integer(req, "ifSeq", 0, MAX_EXACT_INTEGER, &self->if_seq, why);
}

static bool check_batch(const append_op *self, const json_batch *batch, fault *why)
{
    int64_t max_events = settings_retention(self->board.settings, self->board.name).max_events;
    if ((int64_t)batch->count > max_events)
        return FAIL(why, FAULT_TOO_LARGE, "the batch has %zu events, and this board keeps %lld",
                    batch->count, (long long)max_events);
    state_change change = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < batch->count; i++)
        valid = self->extension ? change_read(&change, batch->objects[i], i, why)
                                : check_value_size(batch->objects[i], "event", i, why);
    buffer_free(&change.key);
    return valid;
}

static void free_batch(void *batch)
{
    json_batch_free(batch);
}

static void start_append(request *req, const append_extension *extension)
{
    append_op *self = request_allocate(req, sizeof *self);
    json_batch *batch = request_allocate(req, sizeof *batch);
    request_on_end(req, free_batch, batch);
    *self = (append_op){.board = board_ref_of(req, req->name),
                        .if_seq = ANY_SEQ,
                        .idempotency_key = req->params[PARAM_IDEMPOTENCY_KEY],
                        .extension = extension,
                        .on_done = on_done};
    fault why;
    if (!check_guards(req, self, &why) || !json_batch_read(batch, req->body, &why) ||
        !check_batch(self, batch, &why)) {
        reply_fault(req, &why);
        return;
    }
    self->events = batch->objects;
    self->count = batch->count;
    board_write(self);
}

void board_append(request *req)
{
    start_append(req, NULL);
}

void board_write_state(request *req)
{
    start_append(req, &state_write);
}
