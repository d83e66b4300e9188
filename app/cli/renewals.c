/* Keeps the leases of `work`, and stops the jobs whose leases are gone. */
#include "base/clock.h"
#include "cli/worker.h"
#include "json/walk.h"

static bool is_listed(slice elements, slice wanted)
{
    slice element;
    while (json_next_element(&elements, &element))
        if (slice_equal(element, wanted))
            return true;
    return false;
}

/* Jobs may have ended meanwhile, so results are matched with the leases that were sent. */
static void on_renewed(worker *self, channel *line, call_outcome outcome)
{
    if (outcome == CALL_REFUSED) {
        line->resume_ms = clock_ms() + LONGEST_RENEWAL_MS;
        worker_fail(self, line->request.problem);
    }
    if (outcome != CALL_ANSWERED)
        return;
    slice leases = json_inside(json_member(buffer_slice(&line->request.body), "leases")), lease;
    slice results = call_elements(&line->request, "results"), result;
    while (json_next_element(&leases, &lease) && json_next_element(&results, &result)) {
        job *which = worker_job_with_lease(self, lease);
        if (!which)
            continue;
        which->renewed_ms = line->sent_ms;
        if (slice_is(result, "\"lost\""))
            job_lose(which);
        else if (is_listed(call_elements(&line->request, "deleted"), lease))
            job_stop(which, VERDICT_RELEASE, "the key was deleted; stopping the job");
    }
}

/* A job that is waiting for its turn to be reported needs its lease too. */
static bool needs_lease(const job *which)
{
    return which->state != JOB_FREE && which->state != JOB_REPORTING &&
           which->verdict != VERDICT_LOST && which->verdict != VERDICT_UNKNOWN &&
           !which->was_reported;
}

void renewals_send(worker *self)
{
    channel *line = &self->channels[RENEWALS];
    int64_t third = self->chosen->lease_ms / 3;
    int64_t due_if_before = clock_ms() - (third < LONGEST_RENEWAL_MS ? third : LONGEST_RENEWAL_MS);
    bool is_due = false;
    for (job *each = self->jobs; each < self->jobs_end; each++)
        is_due |= needs_lease(each) && each->renewed_ms <= due_if_before;
    if (!is_due || !channel_is_ready(line))
        return;
    json_writer *json = channel_begin_body(line);
    json_open_array(json, "leases");
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (needs_lease(each))
            json_put_verbatim(json, NULL, buffer_slice(&each->claimed.lease));
    json_close_array(json);
    json_put_integer(json, "leaseMs", self->chosen->lease_ms);
    channel_post(self, line, json, "extend", on_renewed);
}

void renewals_expire(worker *self)
{
    int64_t over_if_before = clock_ms() - self->chosen->lease_ms;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->state == JOB_FREE || each->renewed_ms > over_if_before)
            continue;
        self->may_have_dead_item = true;
        job_stop(each, VERDICT_LOST, "the lease could not be renewed; stopping the job");
        bool needs_server = each->state == JOB_FINISHED || job_awaits_log(each);
        if (needs_server && self->queue->away_since_ms) {
            job_say(each, "the lease ran out in the outage; the item may be delivered again");
            job_free(each);
        }
    }
}
