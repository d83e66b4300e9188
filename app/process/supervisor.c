#include "process/supervisor.h"

#include "api/dispatch.h"
#include "base/clock.h"
#include "base/test_point.h"
#include "base/version.h"
#include "process/listeners.h"
#include "process/system.h"
#include "process/worker.h"
#include "redis/prepare.h"
#include "report/counters.h"
#include "report/gauges.h"
#include "report/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SHORT_LIFE_MS = 1000,
    FIRST_BACK_OFF_MS = 50,
    LONGEST_BACK_OFF_MS = 5000,
    GRACE_MS = 5000, /* past its own deadline, before a worker is killed */
};

#define NEVER INT64_MAX

typedef struct {
    pid_t pid; /* 0 in a free slot */
    bool leaving;
    int64_t started_ms;
    int64_t kill_ms;
} child;

typedef struct {
    const settings *settings;
    keyring *keyring;
    listeners listeners;
    child children[GAUGE_SLOTS];
    int64_t serving, leaving;
    int64_t back_off_ms, next_start_ms;
    bool stopping;
} supervisor;

static void back_off(supervisor *self)
{
    int64_t doubled = self->back_off_ms ? 2 * self->back_off_ms : FIRST_BACK_OFF_MS;
    self->back_off_ms = doubled < LONGEST_BACK_OFF_MS ? doubled : LONGEST_BACK_OFF_MS;
    self->next_start_ms = clock_ms() + self->back_off_ms;
}

/* SIGKILL, because it ends even a worker that is stopped or stuck. The supervisor may have died
 * before the request was made. */
static _Noreturn void become_worker(supervisor *self, size_t slot, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) {
        gauges_adopt(slot);
        worker_run(self->settings, &self->listeners, self->keyring);
    }
    keyring_free(self->keyring);
    exit(EXIT_SUCCESS);
}

static void start_worker(supervisor *self)
{
    size_t slot = 0;
    while (self->children[slot].pid)
        slot++;
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_worker(self, slot, parent);
    if (pid < 0) {
        log_throttled(LOG_ERROR, "fork_failed", "cannot start a worker: %s", strerror(errno));
        back_off(self);
        return;
    }
    self->children[slot] = (child){.pid = pid, .started_ms = clock_ms(), .kill_ms = NEVER};
    self->serving++;
}

static bool lacks_workers(const supervisor *self)
{
    return !self->stopping && self->serving < self->settings->workers;
}

static void start_workers(supervisor *self)
{
    while (lacks_workers(self) && clock_ms() >= self->next_start_ms)
        start_worker(self);
}

static void dismiss_workers(supervisor *self, int signal_number, int64_t deadline_ms)
{
    int64_t kill_ms = clock_ms() + deadline_ms + GRACE_MS;
    for (child *each = self->children; each < self->children + GAUGE_SLOTS; each++) {
        if (!each->pid)
            continue;
        /* Never to a worker that may be exiting: it would hang LeakSanitizer's last check. */
        if (!each->leaving)
            kill(each->pid, SIGCONT);
        kill(each->pid, signal_number);
        each->leaving = true;
        each->kill_ms = kill_ms < each->kill_ms ? kill_ms : each->kill_ms;
    }
    self->leaving += self->serving;
    self->serving = 0;
}

static void report_death(const child *dead, int status)
{
    if (WIFSIGNALED(status))
        log_event(LOG_ERROR, "worker_died", "worker pid=%d was ended by signal %d (%s)", dead->pid,
                  WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        log_event(LOG_ERROR, "worker_died", "worker pid=%d exited with status %d", dead->pid,
                  WEXITSTATUS(status));
}

static void bury(supervisor *self, child *dead, int status)
{
    if (!dead->leaving || status != 0)
        report_death(dead, status);
    if (dead->leaving) {
        self->leaving--;
    } else {
        self->serving--;
        counter_add(COUNT_WORKER_RESTARTS, 1);
        if (clock_ms() - dead->started_ms < SHORT_LIFE_MS)
            back_off(self);
        else
            self->back_off_ms = 0;
    }
    gauges_clear((size_t)(dead - self->children));
    *dead = (child){0};
}

static void reap(supervisor *self)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (child *each = self->children; each < self->children + GAUGE_SLOTS; each++)
            if (each->pid == pid)
                bury(self, each, status);
}

static bool prepare_reload(supervisor *self, fault *why)
{
    if (self->leaving + self->serving + self->settings->workers > GAUGE_SLOTS)
        return FAIL(why, FAULT_OVERLOADED, "too many workers are still draining");
    if (!redis_prepare(self->settings, why))
        return false;
    return keyring_load(self->keyring, self->settings, why);
}

/* The supervisor keeps the sockets open, so connections wait there for the new workers. */
static void reload(supervisor *self)
{
    fault why;
    if (!prepare_reload(self, &why)) {
        log_event(LOG_ERROR, "reload_failed", "%s; the old workers go on serving", why.detail);
        return;
    }
    keyring_log_doubt(self->keyring);
    dismiss_workers(self, SIGNAL_RETIRE, RETIRE_DEADLINE_MS);
    self->next_start_ms = self->back_off_ms = 0;
    start_workers(self);
    log_event(LOG_INFO, "reloaded", "fresh workers are serving, and the old ones are draining");
}

static void stop(supervisor *self)
{
    self->stopping = true;
    system_notify("STOPPING=1");
    listeners_close(&self->listeners, self->settings);
    dismiss_workers(self, SIGTERM, STOP_DEADLINE_MS);
}

/* Returns when the next one will be overdue. */
static int64_t kill_overdue_workers(supervisor *self)
{
    int64_t next_ms = NEVER, now_ms = clock_ms();
    for (child *each = self->children; each < self->children + GAUGE_SLOTS; each++) {
        if (each->pid && each->kill_ms <= now_ms) {
            kill(each->pid, SIGKILL);
            each->kill_ms = NEVER;
        }
        if (each->pid && each->kill_ms < next_ms)
            next_ms = each->kill_ms;
    }
    return next_ms;
}

static int await_signal(const sigset_t *signals, int64_t until_ms)
{
    int64_t wait_ms = until_ms > clock_ms() ? until_ms - clock_ms() : 0;
    struct timespec limit = {.tv_sec = wait_ms / 1000, .tv_nsec = wait_ms % 1000 * 1000000};
    return sigtimedwait(signals, NULL, until_ms == NEVER ? NULL : &limit);
}

static void supervise(supervisor *self, const sigset_t *signals)
{
    while (!self->stopping || self->leaving) {
        int64_t due_ms = kill_overdue_workers(self);
        if (lacks_workers(self) && self->next_start_ms < due_ms)
            due_ms = self->next_start_ms;
        test_point("supervisor_waits", NULL);
        int number = await_signal(signals, due_ms);
        if (number == SIGCHLD)
            reap(self);
        else if (number == SIGHUP && !self->stopping)
            reload(self);
        else if (number == SIGTERM || number == SIGINT)
            stop(self);
        start_workers(self);
    }
}

/* Workers inherit the mask, so a signal sent to one that is still starting waits for it. */
static void block_signals(sigset_t *signals)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGTERM, SIGINT, SIGPIPE, SIGNAL_RETIRE, 0};
    sigemptyset(signals);
    for (const int *number = numbers; *number; number++)
        sigaddset(signals, *number);
    sigprocmask(SIG_BLOCK, signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* a parent may have left it ignored, which hides every exit */
}

bool supervisor_run(const settings *chosen, keyring *keys, fault *why)
{
    supervisor self = {.settings = chosen, .keyring = keys};
    sigset_t signals;
    block_signals(&signals);
    system_raise_descriptor_limit();
    if (!listeners_open(&self.listeners, chosen, why)) {
        listeners_close(&self.listeners, chosen);
        return false;
    }
    counters_share();
    gauges_share();
    dispatch_prepare();
    keyring_log_doubt(keys);
    start_workers(&self);
    log_event(LOG_INFO, "serving", "version %s, workers %lld, %s", TIDINGS_VERSION,
              (long long)chosen->workers, chosen->open ? "open to everyone" : "tokens required");
    system_notify("READY=1");
    supervise(&self, &signals);
    log_event(LOG_INFO, "stopped", "all workers have ended");
    return true;
}
