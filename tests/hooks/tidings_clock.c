/* Linked into the tests' build of Tidings, these replace the C library's functions for it and for
 * libevent. With TEST_CLOCK, every clock and timer then follows the test's clock.
 *
 * The kernel cannot say when that clock has moved, so no wait lasts longer than a glance. A worker
 * also tells the test, through the file in TEST_ACTIVITY, when it has nothing left to do. */
#include "clock.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>

enum { GLANCE_MS = 1, KERNEL_SIGSET_BYTES = 8 };

typedef struct {
    _Atomic int64_t asked;    /* the test adds one to this */
    _Atomic int64_t answered; /* the worker copies it here, once it is idle after that */
    _Atomic int64_t wakings;  /* how often a socket has had something for the worker */
} activity;

static const test_clock *shared;
static activity *worker;

__attribute__((constructor)) static void map_files(void)
{
    shared = map_file("TEST_CLOCK", sizeof *shared);
    worker = map_file("TEST_ACTIVITY", sizeof *worker);
}

int clock_gettime(clockid_t which, struct timespec *now)
{
    if (!shared)
        return (int)syscall(SYS_clock_gettime, which, now);
    int64_t us = shared->now_us;
    *now = (struct timespec){us / 1000000, us % 1000000 * 1000};
    return 0;
}

int timerfd_settime(int timer, int flags, const struct itimerspec *due, struct itimerspec *old)
{
    return shared ? 0 : (int)syscall(SYS_timerfd_settime, timer, flags, due, old);
}

static int wait_for_sockets(int poller, struct epoll_event *events, int most, int timeout_ms)
{
    return (int)syscall(SYS_epoll_pwait, poller, events, most, timeout_ms, NULL, 0);
}

/* libevent runs the timers that are due after each call, and gives no timeout while it has work. */
int epoll_wait(int poller, struct epoll_event *events, int most, int timeout_ms)
{
    static int64_t asked_before_timers;
    if (!shared || !worker)
        return wait_for_sockets(poller, events, most, timeout_ms);
    int ready = wait_for_sockets(poller, events, most, 0);
    if (!ready && timeout_ms) {
        worker->answered = asked_before_timers;
        ready = wait_for_sockets(poller, events, most, GLANCE_MS);
    }
    worker->wakings += ready > 0;
    asked_before_timers = worker->asked;
    return ready;
}

/* The supervisor's only wait. */
int sigtimedwait(const sigset_t *restrict signals, siginfo_t *restrict info,
                 const struct timespec *restrict timeout)
{
    static const struct timespec glance = {.tv_nsec = GLANCE_MS * 1000000};
    return (int)syscall(SYS_rt_sigtimedwait, signals, info, shared && timeout ? &glance : timeout,
                        KERNEL_SIGSET_BYTES);
}
