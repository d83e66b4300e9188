/* The list of a queue's groups. */
#include "queue/groups.h"
#include "api/queues/handlers.h"
#include "api/queues/operation.h"
#include "api/queues/range.h"
#include "config/limits.h"
#include "http/query.h"

static void write_group(json_writer *json, group_counts group)
{
    json_open_object(json, NULL);
    if (group.name.length)
        json_put_string(json, "group", group.name);
    else
        json_put_null(json, "group");
    json_put_integer(json, "ready", group.ready);
    json_put_integer(json, "delayed", group.delayed);
    json_put_integer(json, "leased", group.leased);
    json_put_integer(json, "dead", group.dead);
    if (group.limit.length)
        json_put_string(json, "atLimit", group.limit);
    if (group.free_in_ms)
        json_put_integer(json, "freeInMs", group.free_in_ms);
    json_close_object(json);
}

static void on_page(void *operation)
{
    const queue_groups *self = operation;
    request *req = operation_request(self);
    json_writer *json = reply_json(req, 200);
    json_open_array(json, "groups");
    for (size_t i = 0; i < (size_t)self->step.count; i++)
        write_group(json, groups_at(self, i));
    json_close_array(json);
    write_next(json, req, "groups", &self->step);
    reply_send(req);
}

void queues_groups(request *req)
{
    queue_groups *self = operation_new(req, sizeof *self, on_page);
    fault why;
    self->limit = MAX_BATCH;
    if (query_cursor(req, NO_SLICE, &self->after, &why) &&
        query_boolean(req, "limits", &self->shows_limits, &why) &&
        query_integer(req, "limit", 1, MAX_BATCH, &self->limit, &why))
        queue_start_groups(self);
    else
        reply_fault(req, &why);
}
