/* Looking at a queue without changing it: its counts, a walk over its items, and one item. */
#include "api/queues/fields.h"
#include "api/queues/handlers.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"
#include "queue/store.h"

static void on_counted(void *context, const redis_value *counts, const fault *why)
{
    static const char *const names[] = {"ready",       "delayed", "leased",    "dead",
                                        "oldestAgeMs", "puts",    "coalesced", "acked"};
    request *req = context;
    if (why) {
        reply_fault(req, why);
        return;
    }
    json_writer *json = reply_json(req, 200);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_put_integer(json, names[i], redis_integer(redis_item(counts, i)));
    reply_send(req);
}

void queue_counts(request *req)
{
    redis_send(queue_begin(req, &queue_counts_script), on_counted, req);
}

/* The elements that lua/lib/describe.lua gives after key, value and is_bytes. */
enum { STATE = 3, PRIORITY, ATTEMPTS, WRITES, VERSION, ERROR, PARKED, MS_LEFT };

static int64_t number_at(const redis_value *item, size_t index)
{
    return redis_integer(redis_item(item, index));
}

static void write_item(json_writer *json, const redis_value *item)
{
    slice state = redis_bytes(redis_item(item, STATE));
    slice error = redis_bytes(redis_item(item, ERROR));
    queue_write_key_and_value(json, item, 0);
    json_put_string(json, "state", state);
    json_put_integer(json, "priority", number_at(item, PRIORITY));
    json_put_integer(json, "attempts", number_at(item, ATTEMPTS));
    json_put_integer(json, "writes", number_at(item, WRITES));
    if (number_at(item, VERSION) >= 0)
        json_put_integer(json, "version", number_at(item, VERSION));
    if (error.length)
        json_put_string(json, "error", error);
    if (slice_is(state, "delayed"))
        json_put_integer(json, "readyInMs", number_at(item, MS_LEFT));
    if (slice_is(state, "leased")) {
        json_put_integer(json, "leaseEndsInMs", number_at(item, MS_LEFT));
        json_put_boolean(json, "parked", number_at(item, PARKED));
    }
}

/* The cursor leaves out the prefix, so that the URL stays short enough for a web server. */
static void write_next(json_writer *json, const request *req, slice last_key)
{
    buffer url = {0}, cursor = {0};
    slice_eat(&last_key, query_text(req, "prefix"));
    base64url_encode(&cursor, last_key);
    url_add_path(&url, req, "queues", "items");
    url_keep_parameters(&url, req, "after");
    url_add_parameter(&url, "after", buffer_slice(&cursor));
    json_put_string(json, "next", buffer_slice(&url));
    buffer_free(&cursor);
    buffer_free(&url);
}

static void on_listed(void *context, const redis_value *answer, const fault *why)
{
    request *req = context;
    if (why) {
        reply_fault(req, why);
        return;
    }
    const redis_value *items = redis_item(answer, 0);
    slice last_key = redis_bytes(redis_item(answer, 1));
    json_writer *json = reply_json(req, 200);
    json_open_array(json, "items");
    for (size_t i = 0; i < redis_count(items); i++) {
        json_open_object(json, NULL);
        write_item(json, redis_item(items, i));
        json_close_object(json);
    }
    json_close_array(json);
    if (last_key.data)
        write_next(json, req, last_key);
    else
        json_put_null(json, "next");
    reply_send(req);
}

static bool read_state(const request *req, slice *state, fault *why)
{
    slice given = query_text(req, "state");
    *state = given.data ? given : SLICE("");
    return !given.length || slice_among(given, "ready delayed leased dead") ||
           FAIL(why, FAULT_INVALID_ARGUMENT,
                "state must be ready, delayed, leased or dead, not \"%.*s\"", SLICE_BRIEF(given));
}

/* Leaves `key` empty on the first page. */
static bool read_cursor(const request *req, slice prefix, buffer *key, fault *why)
{
    slice cursor = query_text(req, "after");
    if (!cursor.data)
        return true;
    buffer_add(key, prefix);
    return (base64_decode(key, cursor) && key->length <= MAX_KEY_BYTES) ||
           FAIL(why, FAULT_INVALID_CURSOR, "after must come from a page's next, not \"%.*s\"",
                SLICE_BRIEF(cursor));
}

void queue_list(request *req)
{
    slice prefix, state;
    int64_t limit = MAX_BATCH;
    buffer after = {0};
    fault why;
    if (query_prefix(req, &prefix, &why) && read_state(req, &state, &why) &&
        query_integer(req, "limit", 1, MAX_BATCH, &limit, &why) &&
        read_cursor(req, prefix, &after, &why)) {
        redis_call *call = queue_begin(req, &queue_list_script);
        redis_add_bytes(call, prefix);
        redis_add_bytes(call, buffer_slice(&after));
        redis_add_bytes(call, state);
        redis_add_integer(call, limit);
        redis_send(call, on_listed, req);
    } else {
        reply_fault(req, &why);
    }
    buffer_free(&after);
}

static void on_got(void *context, const redis_value *item, const fault *why)
{
    request *req = context;
    if (why) {
        reply_fault(req, why);
    } else if (!redis_count(item)) {
        reply_problem(req, FAULT_NOT_FOUND, "queue %.*s has no item with that key",
                      SLICE_ARGS(req->name));
    } else {
        write_item(reply_json(req, 200), item);
        reply_send(req);
    }
}

void queue_get_item(request *req)
{
    slice key;
    fault why;
    if (!query_key(req, &key, &why)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call = queue_begin(req, &queue_get_script);
    redis_add_bytes(call, key);
    redis_send(call, on_got, req);
}
