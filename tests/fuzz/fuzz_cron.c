/* An expression is refused with a cause, or its next tick is the first minute that it allows. */
#include "fuzz.h"

#include "queue/cron.h"
#include "queue/schedule.h"

#include <time.h>

/* 2027-02-27T00:00:00Z, so that a month ends among the days that are checked. */
enum { START = 1803686400, CHECKED_SECONDS = 3 * 24 * 60 * 60 };

static bool has_bit(const cron *expression, size_t field, int value)
{
    return expression->allowed[field] >> value & 1;
}

static bool is_match(const cron *expression, time_t time)
{
    struct tm date;
    gmtime_r(&time, &date);
    int days = has_bit(expression, CRON_DAY, date.tm_mday) +
               has_bit(expression, CRON_WEEKDAY, date.tm_wday);
    return !date.tm_sec && has_bit(expression, CRON_MINUTE, date.tm_min) &&
           has_bit(expression, CRON_HOUR, date.tm_hour) &&
           has_bit(expression, CRON_MONTH, date.tm_mon + 1) &&
           days > (expression->has_star[CRON_DAY] || expression->has_star[CRON_WEEKDAY]);
}

static void check_tick(slice schedule, int64_t tick)
{
    cron expression;
    REQUIRE(!memchr(schedule.data, ';', schedule.length)); /* it parts a script's questions */
    REQUIRE(slice_eat(&schedule, SLICE("UTC ")) && cron_parse(&expression, schedule, &(fault){0}));
    REQUIRE(tick >= START && is_match(&expression, tick));
    for (int64_t time = START; time < tick && time < START + CHECKED_SECONDS; time += 60)
        REQUIRE(!is_match(&expression, time));
}

static void check_input(slice input)
{
    buffer schedule = {0};
    fault why = {0};
    int64_t tick;
    REQUIRE(schedule_compose(&schedule, SLICE("UTC"), input, &why));
    if (schedule_next_tick(buffer_slice(&schedule), START, &tick, &why))
        check_tick(buffer_slice(&schedule), tick);
    else
        REQUIRE(why.code == FAULT_INVALID_ARGUMENT && explains(&why));
    buffer_free(&schedule);
}
