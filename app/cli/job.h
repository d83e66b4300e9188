/* One leased item, from its claim until the server knows how it went.
 *
 *     FREE -> RUNNING -> PRINTING -> FINISHED <-> REPORTING -> FREE
 *
 * A job is PRINTING while its output is in the backlog: acknowledged then, it could be lost.
 * A report that meets an outage goes back to FINISHED, and is sent again while the lease lasts. */
#pragma once

#include "cli/child.h"
#include "json/output.h"

typedef enum { JOB_FREE, JOB_RUNNING, JOB_PRINTING, JOB_FINISHED, JOB_REPORTING } job_state;

typedef enum {
    VERDICT_OPEN, /* the command's exit status will decide */
    VERDICT_ACK,
    VERDICT_RETRY,
    VERDICT_RELEASE,
    VERDICT_DEAD,
    VERDICT_LOST, /* there is nothing to report */
} job_verdict;

typedef struct {
    job_state state;
    job_verdict verdict;
    const void *carrier; /* the request that is reporting it */
    bool was_reported;   /* without an answer, so its lease may be spent */
    buffer key, group;
    buffer lease; /* as JSON */
    int64_t attempt;
    int64_t renewed_ms; /* when the lease last began */
    child process;
} job;

/* Takes on an item of a claim's reply, without starting it. False if it is no such item. */
bool job_accept(job *, slice item, buffer *value);

/* Returns 0 or an errno. A key that no command could be given makes the item dead, and gives 0. */
int job_start(job *, const program *, slice value);

/* Stops the command, if it runs and nothing has stopped it yet. */
void job_stop(job *, job_verdict, const char *reason);

/* Moves on to JOB_FINISHED once the command has ended and its output is written. If there is no
 * waiting for the output, the item is released. */
void job_check(job *, bool can_wait);

void job_write_output(const job *, json_writer *);

/* The body of the /retry that reports any verdict but an ack. */
void job_write_retry(const job *, json_writer *);

void job_say(const job *, const char *text);
void job_free(job *);
