#include "api/queues/operation.h"

#include "base/encoding.h"
#include "base/invariant.h"

request *operation_request(const void *operation)
{
    return ((const queue_call *)operation)->context;
}

static void on_fault(void *operation, const fault *why)
{
    reply_fault(operation_request(operation), why);
}

void *operation_new(request *req, size_t size, void (*on_done)(void *operation))
{
    queue_call *call = request_allocate(req, size);
    call->ticket.caller = &req->caller;
    call->queue = (queue){req->services->gate, req->services->settings, req->name};
    call->on_done = on_done;
    call->on_fault = on_fault;
    call->context = req;
    request_on_end(req, queue_call_end, call);
    return call;
}

bool is_outage(const fault *why)
{
    return why->code == FAULT_UNAVAILABLE || why->code == FAULT_OVERLOADED;
}

void write_results(json_writer *json, const char *name, slice results)
{
    static const char *const words[UINT8_MAX + 1] = {
        [RESULT_ADDED] = "added",
        [RESULT_REPLACED] = "replaced",
        [RESULT_PARKED] = "parked",
        [RESULT_STALE] = "stale",
        [RESULT_SKIPPED] = "skipped",
        [RESULT_DONE] = "done",
        [RESULT_REQUEUED] = "requeued",
        [RESULT_RETRYING] = "retrying",
        [RESULT_DEAD] = "dead",
        [RESULT_LOST] = "lost",
        [RESULT_EXTENDED] = "extended",
        [RESULT_SUPERSEDED] = "superseded",
        [RESULT_EXTENDED_DELETED] = "extended",
    };
    json_open_array(json, name);
    for (size_t i = 0; i < results.length; i++)
        json_put_string(json, NULL, slice_of(words[(uint8_t)results.data[i]]));
    json_close_array(json);
}

int64_t count_effective(slice results)
{
    int64_t count = 0;
    for (size_t i = 0; i < results.length; i++)
        count += results.data[i] != RESULT_LOST && results.data[i] != RESULT_STALE &&
                 results.data[i] != RESULT_SKIPPED;
    return count;
}

static void write_base64(json_writer *json, const char *name, slice bytes)
{
    buffer text = {0};
    base64_encode(&text, bytes);
    json_put_string(json, name, buffer_slice(&text));
    buffer_free(&text);
}

static void write_schedule(json_writer *json, const queue_entry *entry)
{
    slice expression = entry->schedule, zone = slice_split(&expression, ' ');
    json_put_string(json, "cron", expression);
    json_put_string(json, "timeZone", zone);
    if (entry->tick_at)
        json_put_integer(json, "tickAt", entry->tick_at);
}

void write_entry(json_writer *json, const queue_entry *entry)
{
    INVARIANT(entry->key.data && entry->value.data);
    if (slice_is_utf8(entry->key))
        json_put_string(json, "key", entry->key);
    else
        write_base64(json, "keyBase64", entry->key);
    if (entry->is_bytes)
        write_base64(json, "valueBase64", entry->value);
    else
        json_put_verbatim(json, "value", entry->value);
    if (entry->group.length)
        json_put_string(json, "group", entry->group);
    if (entry->is_collected)
        json_put_boolean(json, "collect", true);
    if (entry->has_log)
        json_put_boolean(json, "log", true);
    if (entry->expires_at != NOT_GIVEN)
        json_put_integer(json, "expiresAt", entry->expires_at);
    if (entry->schedule.length)
        write_schedule(json, entry);
}
