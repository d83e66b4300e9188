/* Looking at a queue without changing it: its counts, a walk over its items, and one item. */
#include "queue/browse.h"
#include "api/queues/fields.h"
#include "api/queues/handlers.h"
#include "api/queues/operation.h"
#include "api/queues/range.h"
#include "config/limits.h"
#include "http/query.h"

static void on_counts(void *operation)
{
    const queue_counts *self = operation;
    request *req = operation_request(self);
    json_writer *json = reply_json(req, 200);
    json_put_integer(json, "ready", self->ready);
    json_put_integer(json, "delayed", self->delayed);
    json_put_integer(json, "leased", self->leased);
    json_put_integer(json, "dead", self->dead);
    json_put_integer(json, "oldestAgeMs", self->oldest_age_ms);
    json_put_integer(json, "oldestLeaseMs", self->oldest_lease_ms);
    json_put_integer(json, "puts", self->puts);
    json_put_integer(json, "coalesced", self->coalesced);
    json_put_integer(json, "acked", self->acked);
    json_put_boolean(json, "paused", self->is_paused);
    reply_send(req);
}

void queues_counts(request *req)
{
    queue_start_counts(operation_new(req, sizeof(queue_counts), on_counts));
}

static void write_lease(json_writer *json, const queue_item *item)
{
    json_put_integer(json, "leaseEndsInMs", item->ms_left);
    if (item->leased_for_ms != NOT_GIVEN)
        json_put_integer(json, "leasedForMs", item->leased_for_ms);
    if (item->holder.length)
        json_put_string(json, "holder", item->holder);
    json_put_boolean(json, "parked", item->is_parked);
}

static void write_item(json_writer *json, const queue_item *item)
{
    write_entry(json, &item->entry);
    json_put_string(json, "state", item->state);
    json_put_integer(json, "priority", item->priority);
    json_put_integer(json, "attempts", item->attempts);
    json_put_integer(json, "writes", item->writes);
    if (item->version != NOT_GIVEN)
        json_put_integer(json, "version", item->version);
    if (item->error.length)
        json_put_string(json, "error", item->error);
    if (slice_is(item->state, "delayed"))
        json_put_integer(json, "readyInMs", item->ms_left);
    if (item->run_at != NOT_GIVEN)
        json_put_integer(json, "runAt", item->run_at);
    if (item->resumes_at != NOT_GIVEN)
        json_put_integer(json, "resumesAt", item->resumes_at);
    if (slice_is(item->state, "leased"))
        write_lease(json, item);
    json_put_string(json, "tag", item->tag);
}

typedef struct {
    queue_page page;
    bool shows_places;
} listing;

static void write_place(json_writer *json, slice place)
{
    buffer text = {0};
    for (size_t i = 0; i < place.length; i++)
        buffer_printf(&text, "%02x", (unsigned char)place.data[i]);
    json_put_string(json, "place", buffer_slice(&text));
    buffer_free(&text);
}

static void on_page(void *operation)
{
    const queue_page *self = operation;
    request *req = operation_request(self);
    json_writer *json = reply_json(req, 200);
    json_open_array(json, "items");
    for (size_t i = 0; i < (size_t)self->step.count; i++) {
        queue_item item = page_item(self, i);
        json_open_object(json, NULL);
        write_item(json, &item);
        if (((const listing *)operation)->shows_places)
            write_place(json, item.place);
        json_close_object(json);
    }
    json_close_array(json);
    write_next(json, req, "items", &self->step);
    reply_send(req);
}

void queues_list(request *req)
{
    listing *list = operation_new(req, sizeof *list, on_page);
    queue_page *self = &list->page;
    fault why;
    self->limit = MAX_BATCH;
    if (query_range(req, &self->range, &why) &&
        query_boolean(req, "place", &list->shows_places, &why) &&
        query_integer(req, "limit", 1, MAX_BATCH, &self->limit, &why))
        queue_start_page(self);
    else
        reply_fault(req, &why);
}

static void on_count(void *operation)
{
    const queue_page *self = operation;
    request *req = operation_request(self);
    json_writer *json = reply_json(req, 200);
    json_put_integer(json, "count", self->step.count);
    write_next(json, req, "count", &self->step);
    write_moment(json, self->step.moment);
    reply_send(req);
}

void queues_count(request *req)
{
    queue_page *self = operation_new(req, sizeof *self, on_count);
    fault why;
    if (query_range(req, &self->range, &why))
        queue_start_count(self);
    else
        reply_fault(req, &why);
}

static void on_item(void *operation)
{
    const queue_lookup *self = operation;
    request *req = operation_request(self);
    write_item(reply_json(req, 200), &self->item);
    reply_send(req);
}

void queues_get_item(request *req)
{
    queue_lookup *self = operation_new(req, sizeof *self, on_item);
    fault why;
    if (query_key(req, &self->key, &why))
        queue_start_lookup(self);
    else
        reply_fault(req, &why);
}
