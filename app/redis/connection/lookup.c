#include "redis/connection/lookup.h"

#include "base/clock.h"
#include "base/memory.h"

#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRESH_MS = 1000 };

typedef struct lookup_job {
    char host[HOST_SIZE];
    host_addresses found;
    atomic_bool one_side_left; /* of the thread and the worker, the second to leave frees it */
} lookup_job;

static host_addresses resolve(const char *host, int flags)
{
    host_addresses found = {0};
    struct addrinfo *list, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = flags};
    int error = getaddrinfo(host, NULL, &wanted, &list);
    if (error)
        return (host_addresses){.failure = gai_strerror(error)};
    for (struct addrinfo *at = list; at && found.count < MAX_HOST_ADDRESSES; at = at->ai_next)
        getnameinfo(at->ai_addr, at->ai_addrlen, found.numeric[found.count++], NUMERIC_HOST_SIZE,
                    NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(list);
    return found;
}

static void leave_job(lookup_job *job)
{
    if (atomic_exchange(&job->one_side_left, true))
        free(job);
}

static void *run_job(void *argument)
{
    lookup_job *job = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    job->found = resolve(job->host, 0);
    leave_job(job);
    return NULL;
}

static void start_job(host_lookup *self, const char *host)
{
    pthread_t thread;
    lookup_job *job = memory_zeroed(sizeof *job);
    snprintf(job->host, sizeof job->host, "%s", host);
    if (pthread_create(&thread, NULL, run_job, job)) {
        self->known.failure = "no thread could be started";
        free(job);
        return;
    }
    pthread_detach(thread);
    self->job = job;
}

void lookup_refresh(host_lookup *self, const char *host)
{
    if (self->job && self->job->one_side_left) {
        if (self->job->found.count || !self->known.count)
            self->known = self->job->found;
        lookup_free(self);
    }
    if (self->job || clock_ms() < self->fresh_until_ms)
        return;
    self->fresh_until_ms = clock_ms() + FRESH_MS;
    host_addresses literal = resolve(host, AI_NUMERICHOST);
    if (literal.count)
        self->known = literal;
    else
        start_job(self, host);
}

void lookup_free(host_lookup *self)
{
    if (self->job)
        leave_job(self->job);
    self->job = NULL;
}
