/* What a consumer does with its leases: ack, retry and extend. */
#include "api/queues/handlers.h"
#include "base/memory.h"
#include "config/limits.h"
#include "http/problem.h"
#include "queue/lease.h"
#include "queue/store.h"
#include "json/walk.h"

enum { MAX_ERROR_BYTES = 4 * KIB, BACK_OFF = -1 };

typedef struct {
    slice elements;
    size_t count;
} lease_list;

/* In each of these bodies, the first field is the leases. */
static bool read_leases(fields *body, request *req, const char *const *names, size_t count,
                        lease_list *leases, fault *why)
{
    if (!fields_read_body(body, req, names, count, why))
        return false;
    /* An empty body names no leases, but options without any are a mistake. */
    for (size_t option = 1; option < count; option++)
        if (!body->values[0].data && field_is_given(body, option))
            return FAIL(why, FAULT_INVALID_ARGUMENT, "the body needs leases, an array of strings");
    return field_strings(body, 0, &leases->elements, &leases->count);
}

/* Ends the call's arguments with all the secrets in one, and then the keys. */
static void add_leases(redis_call *call, request *req, lease_list leases)
{
    slice *keys = request_allocate(req, leases.count * sizeof *keys), string;
    buffer secrets = {0}, text = {0}, lease = {0};
    for (size_t i = 0; json_next_element(&leases.elements, &string); i++) {
        buffer_clear(&text);
        lease_decode(&lease, json_to_bytes(string, &text) ? buffer_slice(&text) : SLICE(""));
        buffer_add(&secrets, (slice){lease.data, LEASE_SECRET_BYTES});
        keys[i] = request_keep(
            req, (slice){lease.data + LEASE_SECRET_BYTES, lease.length - LEASE_SECRET_BYTES});
    }
    redis_add_bytes(call, buffer_slice(&secrets));
    for (size_t i = 0; i < leases.count; i++)
        redis_add_bytes(call, keys[i]);
    buffer_free(&secrets);
    buffer_free(&text);
    buffer_free(&lease);
}

static void on_acked(void *context, const redis_value *results, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        counter_add(COUNT_ITEMS_ACKED, queue_reply_results(context, results));
}

void queue_ack(request *req)
{
    static const char *const names[] = {"leases"};
    lease_list leases;
    fields body;
    fault why;
    if (!read_leases(&body, req, names, COUNT_OF(names), &leases, &why)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call = queue_begin(req, &queue_ack_script);
    add_leases(call, req, leases);
    redis_send(call, on_acked, req);
}

enum { RETRY_LEASES, RETRY_DELAY, RETRY_ERROR, RETRY_RELEASE, RETRY_DEAD };

static bool read_manner(const fields *body, const char **manner, int64_t *delay_ms)
{
    bool release = false, dead = false;
    if (!field_boolean(body, RETRY_RELEASE, &release) || !field_boolean(body, RETRY_DEAD, &dead))
        return false;
    if (release && dead)
        return FAIL(body->why, FAULT_INVALID_ARGUMENT, "release and dead cannot both be true");
    *manner = release ? "release" : dead ? "dead" : "retry";
    *delay_ms = release ? 0 : BACK_OFF;
    return field_integer(body, RETRY_DELAY, 0, MAX_DELAY_MS, delay_ms);
}

/* A failure must not go unrecorded because of its message. So a long one is cut, between
 * characters, and one with half a surrogate pair keeps its escapes. */
static bool read_error(const fields *body, buffer *error)
{
    slice string = body->values[RETRY_ERROR];
    if (field_is_given(body, RETRY_ERROR) && !field_text(body, RETRY_ERROR, string, error)) {
        if (json_type_of(string) != JSON_STRING)
            return false;
        buffer_add(error, json_inside(string));
    }
    if (error->length > MAX_ERROR_BYTES) {
        error->length = MAX_ERROR_BYTES;
        while ((error->data[error->length] & 0xC0) == 0x80)
            error->length--;
    }
    return true;
}

static void on_retried(void *context, const redis_value *results, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        counter_add(COUNT_ITEMS_RETRIED, queue_reply_results(context, results));
}

void queue_retry(request *req)
{
    static const char *const names[] = {"leases", "delayMs", "error", "release", "dead"};
    lease_list leases;
    const char *manner;
    int64_t delay_ms;
    buffer error = {0};
    fields body;
    fault why;
    if (read_leases(&body, req, names, COUNT_OF(names), &leases, &why) &&
        read_manner(&body, &manner, &delay_ms) && read_error(&body, &error)) {
        redis_call *call = queue_begin(req, &queue_retry_script);
        redis_add_bytes(call, slice_of(manner));
        redis_add_integer(call, delay_ms);
        redis_add_bytes(call, buffer_slice(&error));
        add_leases(call, req, leases);
        redis_send(call, on_retried, req);
    } else {
        reply_fault(req, &why);
    }
    buffer_free(&error);
}

static void on_extended(void *context, const redis_value *results, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        queue_reply_results(context, results);
}

void queue_extend(request *req)
{
    static const char *const names[] = {"leases", "leaseMs"};
    lease_list leases;
    int64_t lease_ms = DEFAULT_LEASE_MS;
    fields body;
    fault why;
    if (!read_leases(&body, req, names, COUNT_OF(names), &leases, &why) ||
        !field_integer(&body, 1, 1, MAX_LEASE_MS, &lease_ms)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call = queue_begin(req, &queue_extend_script);
    redis_add_integer(call, lease_ms);
    add_leases(call, req, leases);
    redis_send(call, on_extended, req);
}
