/* Handing out items: claim, which leases them and may wait for them, and take. */
#include "api/queues/handlers.h"
#include "base/memory.h"
#include "config/limits.h"
#include "hold/hold.h"
#include "http/problem.h"
#include "queue/lease.h"
#include "queue/store.h"

enum { RECHECK_MS = 5000, REDIS_AWAY_RETRY_MS = 500 };

/* The elements of one delivery in a script's answer. */
enum { AT_KEY, AT_VALUE, AT_IS_BYTES, AT_ATTEMPT, AT_WRITES, DELIVERY_SIZE };

/* The elements of the claim script's answer. */
enum { DELIVERIES, READY_IN_MS, PLACES };

enum { MAX, LEASE_MS, WAIT_MS };
static const char *const CLAIM_FIELDS[] = {"max", "leaseMs", "waitMs"};

typedef struct {
    request *request;
    int64_t max;
    int64_t lease_ms;
    int64_t wait_ms;
    char *secrets; /* one for each item that may come */
    hold *hold;
    bool redis_was_away;
} claim;

static size_t delivery_count(const redis_value *deliveries)
{
    return redis_count(deliveries) / DELIVERY_SIZE;
}

static slice delivered_key(const redis_value *deliveries, size_t index)
{
    return redis_bytes(redis_item(deliveries, index * DELIVERY_SIZE + AT_KEY));
}

/* Without `secrets`, the items have no leases. */
static void reply_deliveries(request *req, const redis_value *deliveries, const char *secrets)
{
    buffer lease = {0};
    json_writer *json = reply_json(req, 200);
    json_open_array(json, "items");
    for (size_t i = 0; i < delivery_count(deliveries); i++) {
        size_t at = i * DELIVERY_SIZE;
        json_open_object(json, NULL);
        queue_write_key_and_value(json, deliveries, at);
        if (secrets) {
            lease_encode(&lease, secrets + i * LEASE_SECRET_BYTES, delivered_key(deliveries, i));
            json_put_string(json, "lease", buffer_slice(&lease));
        }
        json_put_integer(json, "attempt", redis_integer(redis_item(deliveries, at + AT_ATTEMPT)));
        json_put_integer(json, "writes", redis_integer(redis_item(deliveries, at + AT_WRITES)));
        json_close_object(json);
    }
    json_close_array(json);
    buffer_free(&lease);
    counter_add(secrets ? COUNT_ITEMS_CLAIMED : COUNT_ITEMS_TAKEN,
                (int64_t)delivery_count(deliveries));
    reply_send(req);
}

/* If the release fails, the leases expire. */
static void on_released(void *context, const redis_value *results, const fault *why)
{
    (void)results, (void)why;
    reply_empty(context, 204);
}

/* For a client that left while Redis was choosing its items. */
static void release(const claim *self, const redis_value *deliveries, slice places)
{
    size_t count = delivery_count(deliveries);
    redis_call *call = queue_begin(self->request, &queue_unclaim_script);
    redis_add_bytes(call, places);
    redis_add_bytes(call, (slice){self->secrets, count * LEASE_SECRET_BYTES});
    for (size_t i = 0; i < count; i++)
        redis_add_bytes(call, delivered_key(deliveries, i));
    redis_send(call, on_released, self->request);
}

static void finish(const claim *self, const redis_value *answer, const fault *why)
{
    const redis_value *deliveries = redis_item(answer, DELIVERIES);
    hold_end(self->hold);
    if (why)
        reply_fault(self->request, why);
    else if (delivery_count(deliveries) && request_client_left(self->request))
        release(self, deliveries, redis_bytes(redis_item(answer, PLACES)));
    else
        reply_deliveries(self->request, deliveries, self->secrets);
}

static redis_callback on_claimed, on_peeked;

/* The secrets serve every look, since only the last one uses any. */
static void send_claim(claim *self)
{
    redis_call *call = queue_begin(self->request, &queue_claim_script);
    redis_add_integer(call, self->max);
    redis_add_integer(call, self->request->services->settings->max_attempts);
    redis_add_integer(call, self->lease_ms);
    redis_add_bytes(call, (slice){self->secrets, (size_t)self->max * LEASE_SECRET_BYTES});
    redis_send(call, on_claimed, self);
}

/* A claim that Redis does not answer has to fail, since it may have leased items. So where there
 * is no reason to expect any, a read goes first, which can be repeated. */
static void look(void *context)
{
    claim *self = context;
    if (self->redis_was_away || hold_is_routine(self->hold))
        redis_send(queue_begin(self->request, &queue_peek_script), on_peeked, self);
    else
        send_claim(self);
}

static void on_wait_over(void *context, hold_ending ending)
{
    claim *self = context;
    if (!hold_answer_ending(self->request, ending))
        reply_deliveries(self->request, NULL, self->secrets);
}

static void start_waiting(claim *self)
{
    static const hold_kind kind = {.mode = HOLD_WAKE_ONE, .check = look, .end = on_wait_over};
    fault why;
    self->hold = hold_start(self->request, &kind, self, self->wait_ms, &why);
    if (self->hold)
        hold_watch(self->hold, queue_subject(self->request), RECHECK_MS);
    else
        reply_fault(self->request, &why);
}

/* With a negative `wake_in_ms`, only a notification can bring work. */
static void rest(const claim *self, int64_t wake_in_ms)
{
    if (wake_in_ms >= 0)
        hold_wake_in(self->hold, wake_in_ms);
    hold_wait(self->hold);
}

/* Redis is away, and nothing was written. */
static bool is_outage(const fault *why)
{
    return why->code == FAULT_UNAVAILABLE || why->code == FAULT_OVERLOADED;
}

static void sit_out(claim *self)
{
    self->redis_was_away = true;
    rest(self, REDIS_AWAY_RETRY_MS);
}

static void on_peeked(void *context, const redis_value *ready_in_ms, const fault *why)
{
    claim *self = context;
    self->redis_was_away = false;
    if (why && is_outage(why))
        sit_out(self);
    else if (why)
        finish(self, NULL, why);
    else if (redis_integer(ready_in_ms))
        rest(self, redis_integer(ready_in_ms));
    else
        send_claim(self);
}

static void on_claimed(void *context, const redis_value *answer, const fault *why)
{
    claim *self = context;
    const redis_value *deliveries = redis_item(answer, DELIVERIES);
    if (why && self->hold && is_outage(why))
        sit_out(self);
    else if (why || delivery_count(deliveries) || !self->wait_ms)
        finish(self, answer, why);
    else if (self->hold)
        rest(self, redis_integer(redis_item(answer, READY_IN_MS)));
    else
        start_waiting(self);
}

void queue_claim(request *req)
{
    claim *self = request_allocate(req, sizeof *self);
    *self = (claim){.request = req, .max = 1, .lease_ms = DEFAULT_LEASE_MS};
    fields body;
    fault why;
    if (!fields_read_body(&body, req, CLAIM_FIELDS, COUNT_OF(CLAIM_FIELDS), &why) ||
        !field_integer(&body, MAX, 1, MAX_BATCH, &self->max) ||
        !field_integer(&body, LEASE_MS, 1, MAX_LEASE_MS, &self->lease_ms) ||
        !field_integer(&body, WAIT_MS, 0, MAX_WAIT_MS, &self->wait_ms)) {
        reply_fault(req, &why);
        return;
    }
    self->secrets = request_allocate(req, (size_t)self->max * LEASE_SECRET_BYTES);
    lease_draw_secrets(self->secrets, (size_t)self->max);
    send_claim(self);
}

static void on_taken(void *context, const redis_value *deliveries, const fault *why)
{
    if (why)
        reply_fault(context, why);
    else
        reply_deliveries(context, deliveries, NULL);
}

void queue_take(request *req)
{
    int64_t max = 1;
    fields body;
    fault why;
    if (!fields_read_body(&body, req, CLAIM_FIELDS, MAX + 1, &why) ||
        !field_integer(&body, MAX, 1, MAX_BATCH, &max)) {
        reply_fault(req, &why);
        return;
    }
    redis_call *call = queue_begin(req, &queue_take_script);
    redis_add_integer(call, max);
    redis_add_integer(call, req->services->settings->max_attempts);
    redis_send(call, on_taken, req);
}
