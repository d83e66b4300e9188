#include "report/log.h"

#include "base/clock.h"
#include "base/memory.h"
#include "json/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MS = 30000 };

typedef struct {
    const char *event;
    int64_t quiet_until_ms;
    int64_t left_out;
} throttle;

static log_level lowest_level = LOG_INFO;

void log_set_level(log_level level)
{
    lowest_level = level;
}

const char *log_level_name(log_level level)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    return names[level];
}

bool log_traces(void)
{
    return lowest_level == LOG_DEBUG;
}

static void add_time(buffer *line)
{
    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    buffer_printf(line, "time=%s.%03dZ", text, (int)(now_ms % 1000));
}

/* The line ends in `label`=`number`, unless the number is 0. */
__attribute__((format(printf, 5, 0))) static void write_line(log_level level, const char *event,
                                                             const char *label, int64_t number,
                                                             const char *format, va_list values)
{
    if (level < lowest_level)
        return;
    char message[512];
    vsnprintf(message, sizeof message, format, values);

    buffer line = {0};
    add_time(&line);
    buffer_printf(&line, " level=%s pid=%d event=%s message=", log_level_name(level), getpid(),
                  event);
    json_writer *quoter = json_writer_new(&line);
    json_put_string(quoter, NULL, slice_of(message));
    json_writer_free(quoter);
    if (number)
        buffer_printf(&line, " %s=%lld", label, (long long)number);
    buffer_add_char(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
}

void log_event(log_level level, const char *event, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(level, event, NULL, 0, format, values);
    va_end(values);
}

void log_trace(const caller *whose, const char *event, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(LOG_DEBUG, event, "request", whose ? (int64_t)whose->number : 0, format, values);
    va_end(values);
}

/* Events past the table's size share its last row. */
static throttle *throttle_of(const char *event)
{
    static throttle throttles[32];
    throttle *row = throttles;
    while (row < throttles + COUNT_OF(throttles) - 1 && row->event &&
           strcmp(row->event, event) != 0)
        row++;
    row->event = event;
    return row;
}

void log_throttled(log_level level, const char *event, const char *format, ...)
{
    throttle *row = throttle_of(event);
    if (clock_ms() < row->quiet_until_ms) {
        row->left_out++;
        return;
    }
    va_list values;
    va_start(values, format);
    write_line(level, event, "repeats", row->left_out, format, values);
    va_end(values);
    *row = (throttle){event, clock_ms() + QUIET_MS, 0};
}
