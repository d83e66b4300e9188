#include "api/queues/cron_fields.h"

#include "base/clock.h"
#include "http/query.h"
#include "queue/schedule.h"

static bool check_ticks(const put_item *item, fault *why)
{
    int64_t from_ms = item->run_at > clock_wall_ms() ? item->run_at : clock_wall_ms(), tick;
    return schedule_next_tick(item->entry.schedule, from_ms / 1000, &tick, why);
}

static bool read_schedule(request *req, slice expression, slice zone, const char *place,
                          put_item *item, fault *why)
{
    if (!expression.data)
        return !zone.data ||
               FAIL(why, FAULT_INVALID_ARGUMENT, "%s has timeZone but no cron", place);
    buffer text = {0};
    fault cause;
    bool is_known = schedule_compose(&text, zone.data ? zone : SLICE("UTC"), expression, &cause);
    item->entry.schedule = request_keep(req, buffer_slice(&text));
    buffer_free(&text);
    if (!is_known)
        return FAIL(why, cause.code, "timeZone in %s is wrong: %s", place, cause.detail);
    return check_ticks(item, &cause) || FAIL(why, cause.code, "cron in %s is \"%.*s\", but %s",
                                             place, SLICE_BRIEF(expression), cause.detail);
}

bool field_schedule(const fields *self, size_t cron_field, size_t zone_field, put_item *item)
{
    slice expression = NO_SLICE, zone = NO_SLICE;
    return field_remark(self, cron_field, SIZE_MAX, &expression) &&
           field_remark(self, zone_field, SIZE_MAX, &zone) &&
           read_schedule(self->request, expression, zone, self->place, item, self->why);
}

bool query_schedule(request *req, put_item *item, fault *why)
{
    return read_schedule(req, query_text(req, "cron"), query_text(req, "timeZone"), "the query",
                         item, why);
}
