/* An operator's changes: redriving dead items, and deleting. */
#include "api/queues/fields.h"
#include "api/queues/handlers.h"
#include "base/memory.h"
#include "config/limits.h"
#include "http/problem.h"
#include "queue/store.h"
#include "json/walk.h"

/* Answers for one bounded step, of which the script gives the count and whether there is more. */
static void reply_step(request *req, const char *name, counter kind, const redis_value *step)
{
    int64_t count = redis_integer(redis_item(step, 0));
    counter_add(kind, count);
    json_writer *json = reply_json(req, 200);
    json_put_integer(json, name, count);
    json_put_boolean(json, "more", redis_integer(redis_item(step, 1)));
    reply_send(req);
}

static void on_redriven(void *context, const redis_value *step, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        reply_step(context, "redriven", COUNT_ITEMS_REDRIVEN, step);
}

enum { KEYS, KEYS_BASE64 };

typedef struct {
    slice keys[MAX_BATCH];
    size_t count;
} key_list;

static bool read_keys(request *req, const fields *body, size_t field, key_list *list)
{
    slice elements, string;
    size_t count;
    if (!field_strings(body, field, &elements, &count))
        return false;
    if (list->count + count > MAX_BATCH)
        return FAIL(body->why, FAULT_TOO_LARGE, "the body names more than %d keys", MAX_BATCH);
    buffer key = {0};
    bool valid = true;
    while (valid && json_next_element(&elements, &string)) {
        buffer_clear(&key);
        valid = (field == KEYS ? field_text : field_base64)(body, field, string, &key) &&
                check_key_size(key.length, body->names[field], body->why);
        list->keys[list->count++] = request_keep(req, buffer_slice(&key));
    }
    buffer_free(&key);
    return valid;
}

void queue_redrive(request *req)
{
    static const char *const names[] = {"keys", "keysBase64"};
    key_list *list = request_allocate(req, sizeof *list);
    fields body;
    fault why;
    if (!fields_read_body(&body, req, names, COUNT_OF(names), &why) ||
        !read_keys(req, &body, KEYS, list) || !read_keys(req, &body, KEYS_BASE64, list)) {
        reply_fault(req, &why);
        return;
    }
    /* Not field_is_given: a list that an encoder wrote as null is empty, and must not mean all. */
    bool all = !body.values[KEYS].data && !body.values[KEYS_BASE64].data;
    redis_call *call = queue_begin(req, &queue_redrive_script);
    redis_add_bytes(call, all ? SLICE("all") : SLICE("keys"));
    for (size_t i = 0; i < list->count; i++)
        redis_add_bytes(call, list->keys[i]);
    redis_send(call, on_redriven, req);
}

static void send_delete(request *req, slice manner, slice key, redis_callback *done)
{
    redis_call *call = queue_begin(req, &queue_delete_script);
    redis_add_bytes(call, manner);
    redis_add_bytes(call, key);
    redis_send(call, done, req);
}

static void on_deleted(void *context, const redis_value *step, const fault *why)
{
    counter_add(COUNT_ITEMS_DELETED, redis_integer(redis_item(step, 0)));
    if (why)
        reply_fault(context, why);
    else
        reply_empty(context, 204);
}

void queue_delete_item(request *req)
{
    slice key;
    fault why;
    if (query_key(req, &key, &why))
        send_delete(req, SLICE("key"), key, on_deleted);
    else
        reply_fault(req, &why);
}

static void on_prefix_deleted(void *context, const redis_value *step, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        reply_step(context, "deleted", COUNT_ITEMS_DELETED, step);
}

/* An empty prefix is refused too: it is what an unset shell variable gives. */
void queue_delete_prefix(request *req)
{
    slice prefix;
    fault why;
    if (!query_prefix(req, &prefix, &why))
        reply_fault(req, &why);
    else if (!prefix.length)
        reply_problem(req, FAULT_INVALID_ARGUMENT,
                      "prefix is required and cannot be empty; to remove everything, delete the "
                      "queue");
    else
        send_delete(req, SLICE("prefix"), prefix, on_prefix_deleted);
}

void queue_delete(request *req)
{
    redis_send(queue_begin(req, &queue_drop_script), on_deleted, req);
}
