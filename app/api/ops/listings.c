/* The names of all boards and queues, a bounded page at a time. */
#include "api/ops/handlers.h"
#include "base/memory.h"
#include "config/limits.h"
#include "gate/gate.h"
#include "http/problem.h"
#include "http/query.h"
#include "redis/listing.h"

typedef struct {
    gate_ticket ticket;
    request *request;
    const char *collection;
    redis_listing listing;
} page;

static void put_next(json_writer *json, const page *self, const redis_value *reply)
{
    buffer from = {0}, url = {0};
    if (redis_listing_next(&self->listing, reply, &from)) {
        url_add_path(&url, self->request, self->collection, NULL);
        url_add_parameter(&url, "from", buffer_slice(&from));
        json_put_string(json, "next", buffer_slice(&url));
    } else {
        json_put_null(json, "next");
    }
    buffer_free(&from);
    buffer_free(&url);
}

static void reply_page(const page *self, const redis_value *reply)
{
    json_writer *json = reply_json(self->request, 200);
    json_open_array(json, self->collection);
    for (size_t i = 0; i < redis_listing_count(reply); i++) {
        slice name = redis_listing_name(&self->listing, reply, i);
        if (name.data)
            json_put_string(json, NULL, name);
    }
    json_close_array(json);
    put_next(json, self, reply);
    reply_send(self->request);
}

static redis_call *build(redis *store, gate_ticket *first, size_t allowance)
{
    (void)store, (void)allowance;
    return redis_listing_begin(&OWNER_OF(first, page, ticket)->listing);
}

static void answer(gate_ticket *first, const redis_value *reply, const fault *why)
{
    for (gate_ticket *each = first, *next; each; each = next) {
        const page *self = OWNER_OF(each, page, ticket);
        next = each->next;
        if (why)
            reply_fault(self->request, why);
        else
            reply_page(self, reply);
    }
}

static void list(request *req, const gate_kind *operation, const char *kind, const char *suffix)
{
    fault why;
    slice from = query_text(req, "from");
    page *self = request_allocate(req, sizeof *self);
    *self = (page){.ticket.caller = &req->caller, .request = req, .collection = operation->name};
    if (!redis_listing_init(&self->listing, req->services->redis, kind, suffix, from, &why)) {
        reply_fault(req, &why);
        return;
    }
    /* SCAN cannot be given an allowance. */
    gate_order order = {.kind = operation,
                        .subject = self->listing.subject,
                        .likeness = from,
                        .most_reply_bytes = (size_t)REDIS_LISTING_KEYS * 2 * MAX_NAME_LENGTH,
                        .expects_large = true};
    gate_enter(req->services->gate, &order, &self->ticket);
}

void ops_list_boards(request *req)
{
    static const gate_kind operation = {
        .name = "boards", .joining = GATE_SHARED, .build = build, .answer = answer};
    list(req, &operation, "board", "seq");
}

void ops_list_queues(request *req)
{
    static const gate_kind operation = {
        .name = "queues", .joining = GATE_SHARED, .build = build, .answer = answer};
    list(req, &operation, "queue", "meta");
}
