#include "api/boards/append.h"

#include "api/board_ref.h"
#include "api/boards/handlers.h"
#include "auth/access.h"
#include "auth/limiter.h"
#include "board/change.h"
#include "http/idempotency.h"
#include "http/problem.h"
#include "http/query.h"
#include "json/input.h"

bool append_begin(append_op *self, request *req, fault *why)
{
    slice key, sent = req->params[PARAM_IDEMPOTENCY_KEY];
    if (!idempotency_key_read(req, &key, why))
        return false;
    *self = (append_op){.board = board_ref_of(req, req->name),
                        .by = req->member,
                        .if_seq = ANY_SEQ,
                        .idempotency_key = key,
                        .quoted_key = key.length < sent.length ? sent : NO_SLICE,
                        .on_done = append_reply};
    return query_integer(req, "ifSeq", 0, MAX_EXACT_INTEGER, &self->if_seq, why);
}

static void free_batch(void *batch)
{
    json_batch_free(batch);
}

bool append_read_batch(append_op *self, slice text, fault *why)
{
    request *req = request_of(&self->board);
    json_batch *batch = request_allocate(req, sizeof *batch);
    request_on_end(req, free_batch, batch);
    if (!json_batch_read(batch, text, why))
        return false;
    self->events = batch->objects;
    self->count = batch->count;
    return true;
}

bool append_check_sizes(const append_op *self, fault *why)
{
    for (size_t i = 0; i < self->count; i++)
        if (!check_value_size(self->events[i], "event", i, why))
            return false;
    return true;
}

bool append_charge(const append_op *self, size_t boards, fault *why)
{
    size_t bytes = 0;
    for (size_t i = 0; boards && i < self->count; i++)
        bytes += self->events[i].length;
    return !boards ||
           limiter_charge(request_of(&self->board), self->count * boards, bytes * boards, why);
}

void append_put_result(json_writer *json, const append_result *result)
{
    json_put_integer(json, "seq", result->seq);
    json_put_integer(json, "count", result->count);
    json_put_integer(json, "nextSeq", result->seq + result->count);
}

static void put_renewals(json_writer *json, slice renewals)
{
    json_open_array(json, "renewed");
    for (size_t i = 0; i < renewals.length; i++)
        if (renewals.data[i] == '1')
            json_put_integer(json, NULL, (int64_t)i);
    json_close_array(json);
}

void append_reply(append_op *self, const append_result *result, const fault *why)
{
    request *req = request_of(&self->board);
    json_writer *json = why ? reply_problem_json(req, why) : reply_json(req, 201);
    if (why && why->code == FAULT_SEQ_CONFLICT)
        json_put_integer(json, "nextSeq", result->seq);
    if (!why)
        append_put_result(json, result);
    if (!why && result->renewals.length)
        put_renewals(json, result->renewals);
    if (!why && self->closes)
        json_put_boolean(json, "closed", true);
    if (!why && result->is_replay)
        reply_header(req, "Idempotent-Replayed", SLICE("true"));
    reply_send(req);
}

static bool has_no_events(slice body)
{
    buffer value = {0};
    fault not_one_value;
    bool is_empty = json_is_blank(body) || (json_value_read(&value, body, &not_one_value) &&
                                            slice_is(buffer_slice(&value), "[]"));
    buffer_free(&value);
    return is_empty;
}

static bool read_events(append_op *self, slice body, fault *why)
{
    return (self->closes && has_no_events(body)) ||
           (append_read_batch(self, body, why) && append_check_sizes(self, why));
}

void board_append(request *req)
{
    append_op *self = request_allocate(req, sizeof *self);
    fault why;
    bool is_valid =
        append_begin(self, req, &why) && query_boolean(req, "close", &self->closes, &why);
    if (is_valid && self->closes && !access_check_name(req, SCOPE_OWN, req->name, &why))
        access_refuse(req, SCOPE_OWN, &why);
    else if (is_valid && read_events(self, req->body, &why) &&
             append_charge(self, req->member.data ? 1 : 0, &why))
        board_write(self);
    else
        reply_fault(req, &why);
}
