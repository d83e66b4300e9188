#include "queue/schedule.h"

#include "queue/cron.h"
#include "queue/queue.h"
#include "queue/zone.h"

#include <ctype.h>
#include <stdlib.h>

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)

/* Debian's cron takes a change of the clocks this large for a correction, and just follows it. */
#define CORRECTION (3 * HOUR)

/* The rarest day, a 29 February on one day of the week, comes at least every 40 years. */
#define LONGEST_WAIT (DAY * 366 * 41)

bool schedule_compose(buffer *out, slice zone, slice expression, fault *why)
{
    if (!zone_spell(out, slice_trim(zone), why))
        return false;
    expression = slice_trim(expression);
    buffer_add_char(out, ' ');
    for (size_t i = 0; i < expression.length; i++)
        if (!isspace((unsigned char)expression.data[i]))
            buffer_add_char(out, expression.data[i]);
        else if (out->data[out->length - 1] != ' ')
            buffer_add_char(out, ' ');
    return true;
}

/* The first second after `before`, and at the latest `after`, that has another offset. */
static int64_t change_between(int64_t before, int64_t after)
{
    int64_t offset = zone_offset(before);
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        *(zone_offset(middle) == offset ? &before : &after) = middle;
    }
    return after;
}

/* Walks towards the next match and looks for changes of the clocks, at most one a day. Only those
 * near the two ends of the way can matter. As in cron(8), a job with a star in its minute or hour
 * follows the new time. Another runs at the change if its time is skipped, and once if it is
 * repeated. */
static int64_t first_tick(const cron *expression, int64_t from, int64_t end)
{
    bool is_fixed = !expression->has_star[CRON_MINUTE] && !expression->has_star[CRON_HOUR];
    for (int64_t time = from - CORRECTION; time < end;) {
        int64_t offset = zone_offset(time);
        int64_t match = cron_next_match(expression, (time > from ? time : from) + offset, end);
        int64_t tick = match ? match - offset : INT64_MAX;
        int64_t stop = tick < time + DAY ? tick : time + DAY;
        if (zone_offset(stop) == offset) {
            if (stop == tick)
                return tick;
            time = stop > tick - 2 * DAY ? stop : tick - 2 * DAY;
            continue;
        }
        time = change_between(time, stop);
        int64_t shift = zone_offset(time) - offset;
        if (!is_fixed || llabs(shift) >= CORRECTION)
            continue;
        if (time >= from && tick < time + shift)
            return time;
        if (shift < 0 && from < time - shift)
            from = time - shift;
    }
    return 0;
}

bool schedule_next_tick(slice schedule, int64_t from, int64_t *tick, fault *why)
{
    slice zone = slice_split(&schedule, ' ');
    cron expression;
    if (!cron_parse(&expression, schedule, why) || !zone_enter(zone, why))
        return false;
    int64_t last = LATEST_MOMENT_MS / 1000;
    from = from > DAY ? from : DAY;
    *tick = first_tick(&expression, from, from < last - LONGEST_WAIT ? from + LONGEST_WAIT : last);
    zone_leave();
    return *tick || FAIL(why, FAULT_INVALID_ARGUMENT, "it never ticks, since no such time comes");
}
