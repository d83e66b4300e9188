/* The state of `tidings work`, which work.c drives. claims.c, remainder.c, reports.c,
 * renewals.c and logs.c keep it in step with the server, through channels.c. */
#pragma once

#include "cli/call.h"
#include "cli/job.h"

typedef struct worker worker;

/* Claims, reports, renewals and logs each have a channel with one request at a time, so that a
 * claim which is waiting holds up nothing else. */
typedef enum { CLAIMS, REPORTS, RENEWALS, LOGS, CHANNEL_COUNT } channel_name;

enum {
    /* Hanging up on a claim could lose a reply that is on its way, and leave its items leased. So
     * a claim is always heard out, and this is the longest that stopping takes when idle. */
    CLAIM_WAIT_MS = 2000,
    LONGEST_RENEWAL_MS = 2000, /* a renewal also tells of a lost lease or a deleted key */
};

typedef struct channel channel;
typedef void end_handler(worker *, channel *, call_outcome);

struct channel {
    call request;
    end_handler *on_end; /* NULL while it is idle */
    int64_t sent_ms;
    int64_t resume_ms; /* after a failure, nothing is sent before this */
};

/* The last time that the command could not be started. */
typedef struct {
    int error;
    int64_t at_ms;
    int64_t pause_ms; /* for which nothing is claimed; 0 once it has started again */
} start_failure;

typedef enum {
    SUPPLY_LIKELY,  /* the last claim got something, or none has been made */
    SUPPLY_UNKNOWN, /* it got nothing; the queue may be empty, or paused, or its keys delayed */
    SUPPLY_PENDING, /* the counts say that keys remain */
} supply;

struct worker {
    const options *chosen;
    remote *queue;
    program command;
    target destination; /* under --post, in place of the command */
    CURLM *transfers;
    channel channels[CHANNEL_COUNT];
    job jobs[MAX_JOBS], *jobs_end; /* as many are used as --jobs says */
    char holder[100];
    supply supply;
    bool cannot_count;
    bool counted_dead; /* the last counts had dead items */
    buffer page;       /* the path of the listing that is searched for work; empty at the start */
    bool has_skipped_pages; /* this search took up where an earlier one had found some */
    bool has_started;       /* the command, at least once */
    start_failure failure;
    bool has_dead_item;      /* an item died in its hands, or a tick was given up */
    bool may_have_dead_item; /* an attempt failed, and the server's word on it never came */
    bool is_stopping;        /* it claims no more, and ends once it holds nothing */
    size_t log_turn;         /* counts through the jobs, as their lines are sent */
    bool has_met_unlogged_item;
    int signals; /* how many have asked it to stop */
    int status;
};

/* channels.c */

void channels_open(worker *);
void channels_close(worker *);

/* Hands the transfers that have ended to their handlers, or to their jobs. */
void channels_receive(worker *);

bool channel_is_ready(const channel *);

/* Sends the request that the channel was last given. */
void channel_send(worker *, channel *, end_handler *);
void channel_get(worker *, channel *, slice path, end_handler *);

/* Opens the object that channel_post() closes and sends. */
json_writer *channel_begin_body(channel *);
void channel_post(worker *, channel *, json_writer *, const char *route, end_handler *);

/* Says why, if it is the first failure, and has the worker stop. */
void worker_fail(worker *, const char *problem);
size_t worker_held(const worker *);
job *worker_job_with_lease(worker *, slice lease);

/* claims.c */

void claims_send(worker *);

/* logs.c */

void logs_send(worker *);

/* remainder.c */

/* Finds out whether any work remains, and has the worker stop if none does. */
void remainder_check(worker *, channel *);

/* reports.c */

void reports_send(worker *);

/* Writes the leases of the jobs that succeeded, and returns how many. */
size_t reports_carry_acks(worker *, channel *, json_writer *, const char *name);

/* Ends the jobs that a request carried, whose results are in the reply's member `name`. */
void reports_settle(worker *, channel *, call_outcome, const char *name);

/* renewals.c */

void renewals_send(worker *);

/* Gives up the jobs whose leases have run out. */
void renewals_expire(worker *);
