/* One leased item, from its claim until the server knows how it went. It runs as a command, or
 * under --post as a request.
 *
 *     FREE -> RUNNING -> PRINTING -> FINISHED <-> REPORTING -> FREE
 *
 * A job is PRINTING while its output is in the backlog, or on its way to the log: acknowledged
 * then, it could be lost.
 * A report that meets an outage goes back to FINISHED, and is sent again while the lease lasts. */
#pragma once

#include "cli/child.h"
#include "cli/post.h"

#define TIMED_OUT "timed out" /* the item's error, as the server also words it */

typedef enum { JOB_FREE, JOB_RUNNING, JOB_PRINTING, JOB_FINISHED, JOB_REPORTING } job_state;

typedef enum {
    VERDICT_OPEN, /* the command's exit status will decide, or the target's answer */
    VERDICT_ACK,
    VERDICT_RETRY,
    VERDICT_RELEASE,
    VERDICT_DEAD,
    VERDICT_TIMED_OUT,
    VERDICT_LOST,    /* there is nothing to report */
    VERDICT_UNKNOWN, /* the server timed it out first; what is left is to ask if the item died */
} job_verdict;

typedef struct {
    job_state state;
    job_verdict verdict;
    int64_t delay_ms;    /* of a retry or a release; -1 leaves it to the server */
    const void *carrier; /* the request that is reporting it */
    bool was_reported;   /* without an answer, so its lease may be spent */
    item claimed;
    int64_t claimed_ms;
    int64_t renewed_ms; /* when the lease last began */
    child process;
    post request;
    transcript result;
} job;

/* Takes on an item of a claim's reply, without starting it. False if it is no such item. */
bool job_accept(job *, slice json);

/* Returns 0 or an errno. A key that no command could be given makes the item dead, and gives 0. */
int job_run(job *, const program *);
void job_post(job *, const target *);

/* Stops the job, if it runs and nothing has stopped it yet. */
void job_stop(job *, job_verdict, const char *reason);

/* Stops a job whose lease the server has ended. */
void job_lose(job *);

/* Stops a job whose log answered `lost`. That may mean a deleted key, so the lease is released. */
void job_cancel(job *);

/* Whether it has ended, and has lines that its log has yet to store. */
bool job_awaits_log(const job *);

/* Whether its time limit is near enough to be why its lease was lost. */
bool job_is_late(const job *);

/* Stops a job by its time limit. Moves on to JOB_FINISHED once it has ended and its output is
 * written and logged. If there is no waiting for it to be written, the item is released. */
void job_check(job *, bool can_wait);

void job_write_output(const job *, json_writer *);

/* The body of the /retry that reports a failure or a release. */
void job_write_retry(const job *, json_writer *);

void job_say(const job *, const char *text);
void job_free(job *);
