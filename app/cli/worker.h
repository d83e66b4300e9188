/* The state of `tidings work`, which work.c drives and leases.c keeps in step with the server. */
#pragma once

#include "cli/call.h"
#include "cli/job.h"

typedef struct worker worker;

/* Claims, reports and renewals each have a channel with one request at a time, so that a claim
 * which is waiting holds up nothing else. */
typedef enum { CLAIMS, REPORTS, RENEWALS, CHANNEL_COUNT } channel_name;

typedef struct channel {
    call request;
    void (*on_end)(worker *, struct channel *, call_outcome); /* NULL while it is idle */
    int64_t sent_ms;
    int64_t resume_ms; /* after a failure, nothing is sent before this */
} channel;

typedef enum {
    SUPPLY_LIKELY,  /* the last claim got something, or none has been made */
    SUPPLY_UNKNOWN, /* it got nothing; the queue may be empty, or paused, or its keys delayed */
    SUPPLY_PENDING, /* the counts say that keys remain */
} supply;

struct worker {
    const options *chosen;
    remote *queue;
    program command;
    CURLM *transfers;
    channel channels[CHANNEL_COUNT];
    job jobs[MAX_JOBS], *jobs_end; /* as many are used as --jobs says */
    char holder[100];
    supply supply;
    bool cannot_count;
    bool is_stopping; /* it claims no more, and ends once it holds nothing */
    int signals;      /* how many have asked it to stop */
    int status;
};

/* Sends whatever is due on the channels that are idle. */
void leases_send(worker *);

/* Hands the transfers that have ended to their channels. */
void leases_receive(worker *);

/* Gives up the jobs whose leases have run out. */
void leases_expire(worker *);

size_t leases_held(worker *);
