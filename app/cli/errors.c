#include "cli/errors.h"

#include "base/buffer.h"
#include "base/units.h"
#include "base/write.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { MAX_BACKLOG_BYTES = 2 * MIB, LONGEST_WRITE_US = 5000 };

static bool keeps_backlog;
static buffer backlog;
static size_t dropped_bytes;

static void on_alarm(int number)
{
    (void)number;
}

void errors_start_backlog(void)
{
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    sigprocmask(SIG_UNBLOCK, &only_alarm, NULL);
    keeps_backlog = true;
}

/* Returns how many bytes are dealt with. An alarm interrupts the write, because O_NONBLOCK would
 * also hold for the shell and the commands, which may share the descriptor. */
static size_t write_briefly(slice bytes)
{
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) <= 0)
        return 0;
    struct timeval period = {.tv_usec = LONGEST_WRITE_US};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    ssize_t count = write(STDERR_FILENO, bytes.data, bytes.length);
    bool is_broken = count < 0 && errno != EINTR && errno != EAGAIN;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return is_broken ? bytes.length : count < 0 ? 0 : (size_t)count;
}

void errors_flush(void)
{
    if (backlog.length)
        buffer_drop(&backlog, write_briefly(buffer_slice(&backlog)));
    if (!backlog.length && dropped_bytes) {
        buffer_printf(&backlog, "\ntidings: %zu bytes were dropped while nothing read this\n",
                      dropped_bytes);
        dropped_bytes = 0;
    }
}

void errors_write(slice bytes)
{
    if (!keeps_backlog) {
        write_all(STDERR_FILENO, bytes);
    } else if (dropped_bytes || backlog.length + bytes.length > MAX_BACKLOG_BYTES) {
        dropped_bytes += bytes.length;
    } else {
        buffer_add(&backlog, bytes);
        errors_flush();
    }
}

bool errors_have_backlog(void)
{
    return backlog.length;
}
