/* A board as a whole: its extent, its state, and deleting it. */
#include "api/boards/handlers.h"
#include "board/store.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"
#include "json/input.h"

static void on_info(void *context, const redis_value *info, const fault *why)
{
    request *req = context;
    if (why) {
        reply_fault(req, why);
        return;
    }
    int64_t first_seq = redis_integer(redis_item(info, 0));
    int64_t next_seq = redis_integer(redis_item(info, 1));
    int64_t expires_in_ms = redis_integer(redis_item(info, 3));
    json_writer *json = reply_json(req, 200);
    json_put_string(json, "board", req->name);
    json_put_integer(json, "firstSeq", first_seq);
    json_put_integer(json, "nextSeq", next_seq);
    json_put_integer(json, "count", next_seq - first_seq);
    json_put_string(json, "cursor", redis_bytes(redis_item(info, 2)));
    if (expires_in_ms < 0)
        json_put_null(json, "expiresInMs");
    else
        json_put_integer(json, "expiresInMs", expires_in_ms);
    reply_send(req);
}

void board_info(request *req)
{
    redis_send(board_call(req->services->redis, &board_info_script, req->name), on_info, req);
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

static void on_deleted(void *req, const redis_value *answer, const fault *why)
{
    (void)answer;
    if (why)
        reply_fault(req, why);
    else
        reply_empty(req, 204);
}

void board_delete(request *req)
{
    static const char *const suffixes[] = {"seq", "marks", "state", "replies", "replytimes", NULL};
    fault why;
    bool purge = false;
    if (!query_boolean(req, "purge", &purge, &why)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call =
        redis_begin(req->services->redis, &board_delete_script, board_subject(req->name));
    redis_add_key(call, "events");
    for (const char *const *suffix = suffixes; purge && *suffix; suffix++)
        redis_add_key(call, *suffix);
    redis_add_channel(call);
    redis_send(call, on_deleted, req);
}
