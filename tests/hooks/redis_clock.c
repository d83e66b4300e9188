/* Preloaded into Redis, this puts TIME and the expiry of keys on the test's clock. Redis's own
 * housekeeping goes by the monotonic clock, which stays real. */
#include "clock.h"

#include <sys/time.h>
#include <time.h>

static int64_t now_us(void)
{
    static const test_clock *shared;
    if (!shared)
        shared = map_file("TEST_CLOCK", sizeof *shared);
    if (!shared)
        abort();
    return shared->now_us;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    int64_t us = now_us();
    (void)zone;
    *now = (struct timeval){us / 1000000, us % 1000000};
    return 0;
}

time_t time(time_t *copy)
{
    time_t now = now_us() / 1000000;
    if (copy)
        *copy = now;
    return now;
}
