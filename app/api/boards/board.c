/* A board as a whole: its extent, its state, and deleting it. */
#include "api/board_ref.h"
#include "api/boards/handlers.h"
#include "board/manage.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"
#include "json/input.h"

extern const redis_script board_read_state_script;

static void on_described(describe_op *self, const board_facts *facts, const fault *why)
{
    request *req = request_of(&self->board);
    if (why) {
        reply_fault(req, why);
        return;
    }
    json_writer *json = reply_json(req, 200);
    json_put_string(json, "board", req->name);
    json_put_integer(json, "firstSeq", facts->first_seq);
    json_put_integer(json, "nextSeq", facts->next_seq);
    json_put_integer(json, "count", facts->next_seq - facts->first_seq);
    json_put_string(json, "cursor", cursor_text(&facts->head));
    if (facts->expires_in_ms < 0)
        json_put_null(json, "expiresInMs");
    else
        json_put_integer(json, "expiresInMs", facts->expires_in_ms);
    reply_send(req);
}

void board_info(request *req)
{
    describe_op *self = request_allocate(req, sizeof *self);
    *self = (describe_op){.board = board_ref_of(req, req->name), .on_done = on_described};
    board_describe(self);
}

static void reply_state(request *req, slice head, slice state)
{
    buffer next = {0};
    url_add_path(&next, req, "boards", "events");
    url_add_parameter(&next, "from", head);
    url_keep_parameters(&next, req, "");

    json_writer *json = reply_json(req, 200);
    json_put_verbatim(json, "state", state);
    json_put_string(json, "cursor", head);
    json_put_string(json, "next", buffer_slice(&next));
    reply_send(req);
    buffer_free(&next);
}

/* State never expires, so one damaged value would make every reply unreadable for good. */
static void on_state(void *context, const redis_value *snapshot, const fault *why)
{
    request *req = context;
    buffer state = {0};
    fault damage;
    if (why) {
        reply_fault(req, why);
    } else if (json_value_read(&state, redis_bytes(redis_item(snapshot, 1)), &damage)) {
        reply_state(req, redis_bytes(redis_item(snapshot, 0)), buffer_slice(&state));
    } else {
        board_report_damage(req->services->redis, req->name, "state", &damage);
        reply_fault(req, &damage);
    }
    buffer_free(&state);
}

void board_read_state(request *req)
{
    fault why;
    int64_t wait_ms;
    if (!query_integer(req, "waitMs", 0, MAX_WAIT_MS, &wait_ms, &why)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call = board_call(req->services->redis, &board_read_state_script, req->name);
    redis_add_key(call, "state");
    redis_send(call, on_state, req);
}

static void on_removed(remove_op *self, bool existed, const fault *why)
{
    (void)existed;
    if (why)
        reply_fault(request_of(&self->board), why);
    else
        reply_empty(request_of(&self->board), 204);
}

void board_delete(request *req)
{
    remove_op *self = request_allocate(req, sizeof *self);
    *self = (remove_op){.board = board_ref_of(req, req->name), .on_done = on_removed};
    fault why;
    if (query_boolean(req, "purge", &self->purges, &why))
        board_remove(self);
    else
        reply_fault(req, &why);
}
