/* Groups' names, and the list of a queue's groups. */
#include "api/queues/groups.h"

#include "api/queues/handlers.h"
#include "api/queues/operation.h"
#include "api/queues/range.h"
#include "config/limits.h"
#include "http/query.h"
#include "queue/groups.h"
#include "json/walk.h"

#include <ctype.h>

static bool check_group(slice name, const char *place, fault *why)
{
    if (!name.length || name.length > MAX_GROUP_BYTES)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "group in %s must have 1 to %d bytes, not %zu",
                    place, MAX_GROUP_BYTES, name.length);
    bool is_text = slice_is_utf8(name);
    for (size_t i = 0; i < name.length; i++)
        is_text &= !iscntrl((unsigned char)name.data[i]);
    return is_text || FAIL(why, FAULT_INVALID_ARGUMENT,
                           "group in %s must be UTF-8 text without control characters", place);
}

bool field_group(const fields *self, size_t field, slice *group)
{
    if (!field_is_given(self, field))
        return true;
    buffer bytes = {0};
    bool valid = json_to_key(self->values[field], &bytes);
    *group = request_keep(self->request, buffer_slice(&bytes));
    buffer_free(&bytes);
    return valid ? check_group(*group, self->place, self->why)
                 : FAIL(self->why, FAULT_INVALID_ARGUMENT,
                        "group in %s must be text or a number, not %.*s", self->place,
                        SLICE_BRIEF(self->values[field]));
}

bool query_group(const request *req, slice *group, fault *why)
{
    slice name = query_text(req, "group");
    if (name.data)
        *group = name;
    return !name.data || check_group(name, "the query", why);
}

bool choose_group(slice *group, bool is_ungrouped, fault *why)
{
    if (is_ungrouped && group->data)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "give either group or ungrouped, not both");
    *group = is_ungrouped ? SLICE("") : *group;
    return true;
}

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
        query_integer(req, "limit", 1, MAX_BATCH, &self->limit, &why))
        queue_start_groups(self);
    else
        reply_fault(req, &why);
}
