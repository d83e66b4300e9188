/* work: one loop that waits on the server, the commands' pipes and signals all at once. Each time
 * round it takes in what has happened, and then sends what is due. */
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/terminal.h"
#include "cli/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Renewals, pauses and SIGKILL have no timers: the loop goes round often enough to notice them. */
enum { BUSY_TICK_MS = 25, IDLE_TICK_MS = 1000 };

enum { LET_FINISH = 1, RELEASE = 2, QUIT = 3 };

static void on_stop_signal(worker *self)
{
    bool is_running = false;
    self->is_stopping = true;
    self->signals++;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        is_running |= each->state == JOB_RUNNING;
        if (self->signals == RELEASE)
            job_stop(each, VERDICT_RELEASE, "stopping the command and releasing the item");
    }
    if (self->signals == LET_FINISH && is_running)
        say("stopping once the running commands finish; a second signal releases their items");
}

static void reap(worker *self)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (job *each = self->jobs; each < self->jobs_end; each++)
            if (each->state == JOB_RUNNING && each->process.pid == pid) {
                each->process.has_exited = true;
                each->process.status = status;
            }
}

static void read_signals(worker *self, int signals)
{
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) > 0;)
        if (signal.ssi_signo == SIGCHLD)
            reap(self);
        else
            on_stop_signal(self);
}

/* While standard error has a backlog the commands' pipes are left to fill, so that it is the
 * commands that wait for its reader. */
static void read_events(worker *self, int signals)
{
    if (errors_have_backlog()) {
        read_signals(self, signals);
        return;
    }
    struct epoll_event events[32];
    int count = epoll_wait(self->command.epoll, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        if (!events[i].data.ptr)
            read_signals(self, signals);
        else if (!errors_have_backlog())
            child_read(events[i].data.ptr);
}

/* Returns a descriptor that gives the signals, or -1. */
static int watch_signals(int epoll)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as it is under nohup */
        sigaddset(&watched, SIGHUP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    /* A command's orphans become our children, so that we hear when the last of a group ends. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int signals = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
    struct epoll_event readable = {.events = EPOLLIN};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, signals, &readable) ? -1 : signals;
}

static void wait_for_events(worker *self, int signals, int timeout_ms)
{
    struct curl_waitfd all = {.fd = self->command.epoll, .events = CURL_WAIT_POLLIN};
    struct curl_waitfd without_pipes[] = {{.fd = signals, .events = CURL_WAIT_POLLIN},
                                          {.fd = STDERR_FILENO, .events = CURL_WAIT_POLLOUT}};
    if (errors_have_backlog())
        curl_multi_poll(self->transfers, without_pipes, COUNT_OF(without_pipes), timeout_ms, NULL);
    else
        curl_multi_poll(self->transfers, &all, 1, timeout_ms, NULL);
}

static void loop(worker *self, int signals)
{
    while (self->signals < QUIT) {
        errors_flush();
        leases_send(self);
        bool is_claiming = self->channels[CLAIMS].on_end, is_holding = leases_held(self);
        bool has_more_to_say = errors_have_backlog() && self->signals < RELEASE;
        if (self->is_stopping && !is_claiming && !is_holding && !has_more_to_say)
            return;
        wait_for_events(self, signals, is_claiming && !is_holding ? IDLE_TICK_MS : BUSY_TICK_MS);
        read_events(self, signals);
        leases_receive(self);
        for (job *each = self->jobs; each < self->jobs_end; each++)
            job_check(each);
        leases_expire(self);
    }
    say("quitting; any items that are still leased return when their leases end");
    self->status = EXIT_FAILURE;
}

/* A dead connection should be given up while there is time to save the leases on a new one. */
static int64_t longest_silence_ms(const worker *self)
{
    enum { SHORTEST_SILENCE_MS = 5000 }; /* a server that has lost Redis says so within 4 s */
    int64_t third = self->chosen->lease_ms / 3;
    if (third < SHORTEST_SILENCE_MS)
        return SHORTEST_SILENCE_MS;
    return third < LONGEST_SILENCE_MS ? third : LONGEST_SILENCE_MS;
}

static void run(worker *self, int signals)
{
    char host[65] = "";
    gethostname(host, sizeof host - 1);
    snprintf(self->holder, sizeof self->holder, "%s:%d", host, getpid());
    self->transfers = memory_checked(curl_multi_init());
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        call_open(&self->channels[i].request, self->queue);
        self->channels[i].request.silence_ms = longest_silence_ms(self);
    }
    errors_start_backlog();
    children_share_output();

    loop(self, signals);

    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->state == JOB_RUNNING)
            kill(-each->process.pid, SIGKILL);
        job_free(each);
    }
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        curl_multi_remove_handle(self->transfers, self->channels[i].request.curl);
        call_close(&self->channels[i].request);
    }
    curl_multi_cleanup(self->transfers);
}

int run_work(remote *queue, const options *chosen)
{
    if (!*chosen->program) {
        say("work needs a command to run: tidings work URL -- COMMAND [ARGUMENT]...");
        return EXIT_USAGE;
    }
    worker self = {.chosen = chosen, .queue = queue};
    self.jobs_end = self.jobs + chosen->jobs;
    self.command = (program){.arguments = chosen->program, .captures_output = chosen->output};
    self.command.epoll = epoll_create1(EPOLL_CLOEXEC);
    int signals = watch_signals(self.command.epoll);
    int error = signals < 0 ? errno : program_find(&self.command);
    if (error)
        self.status = program_explain(&self.command, error);
    else
        run(&self, signals);
    free(self.command.path);
    return self.status;
}
