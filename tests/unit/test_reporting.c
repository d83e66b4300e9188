/* The log, and the counters and gauges that the pool shares. */
#include "check.h"

#include "report/counters.h"
#include "report/gauges.h"
#include "report/log.h"

#include <sys/wait.h>
#include <unistd.h>

/* Returns what it logged, which lasts until the next call. */
static slice run_in_child(void (*work)(void))
{
    static char text[8192];
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDERR_FILENO);
        work();
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    ssize_t length = read(ends[0], text, sizeof text);
    close(ends[0]);
    assert_true(length >= 0);
    return (slice){text, (size_t)length};
}

static slice next_message(slice *log)
{
    slice line = slice_split(log, '\n');
    while (line.length && !slice_eat(&line, SLICE("message=")))
        slice_split(&line, ' ');
    return line;
}

static void log_awkward_text(void)
{
    log_event(LOG_WARN, "odd", "%s", "a\"\nevent=forged \x1B[2J\xFF");
}

TEST(a_message_cannot_leave_its_quotes_or_its_line)
{
    slice log = run_in_child(log_awkward_text);
    assert_text(next_message(&log), "\"a\\\"\\nevent=forged \\u001B[2J\xEF\xBF\xBD\"");
    assert_text(log, "");
}

static void log_two_floods(void)
{
    for (int i = 0; i < 100; i++) {
        log_throttled(LOG_WARN, "first", "a%d", i);
        log_throttled(LOG_WARN, "second", "b%d", i);
    }
}

TEST(a_flood_of_one_event_is_one_line)
{
    slice log = run_in_child(log_two_floods);
    assert_text(next_message(&log), "\"a0\"");
    assert_text(next_message(&log), "\"b0\"");
    assert_text(log, "");
}

static void work_in_slot_3(void)
{
    gauges_adopt(3);
    gauge_set(GAUGE_HELD, 5);
    counter_add(COUNT_EVENTS_APPENDED, 7);
}

TEST(a_counter_outlives_its_worker_and_a_gauge_goes_with_its_slot)
{
    counters_share();
    gauges_share();
    gauges_adopt(0);
    gauge_set(GAUGE_HELD, 1);
    run_in_child(work_in_slot_3);
    assert_int_equal(gauge_total(GAUGE_HELD), 6);
    gauges_clear(3);
    assert_int_equal(gauge_total(GAUGE_HELD), 1);
    assert_int_equal(counter_value(COUNT_EVENTS_APPENDED), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_cannot_leave_its_quotes_or_its_line),
        cmocka_unit_test(a_flood_of_one_event_is_one_line),
        cmocka_unit_test(a_counter_outlives_its_worker_and_a_gauge_goes_with_its_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
