/* Tells the server how the jobs of `work` went. */
#include "base/encoding.h"
#include "cli/worker.h"
#include "json/walk.h"

enum { REPORT_BYTES = 512 * KIB };

static job *first_finished(worker *self)
{
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (each->state == JOB_FINISHED)
            return each;
    return NULL;
}

static void carry(channel *line, job *which)
{
    which->state = JOB_REPORTING;
    which->carrier = line;
}

static bool is_carried(const job *which, const channel *line)
{
    return which->state == JOB_REPORTING && which->carrier == line;
}

static void write_outputs(worker *self, const channel *line, json_writer *json)
{
    json_open_array(json, "outputs");
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (is_carried(each, line))
            job_write_output(each, json);
    json_close_array(json);
}

size_t reports_carry_acks(worker *self, channel *line, json_writer *json, const char *name)
{
    size_t count = 0, output_bytes = 0;
    json_open_array(json, name);
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (each->state == JOB_FINISHED && each->verdict == VERDICT_ACK &&
            output_bytes < REPORT_BYTES) {
            json_put_verbatim(json, NULL, buffer_slice(&each->claimed.lease));
            carry(line, each);
            output_bytes += each->result.output.length;
            count++;
        }
    json_close_array(json);
    if (count && self->chosen->output)
        write_outputs(self, line, json);
    return count;
}

static void note_death(worker *self, const job *which)
{
    self->has_dead_item = true;
    if (which->claimed.is_schedule)
        job_say(which, "this tick is given up, and the schedule goes on");
    else if (which->verdict == VERDICT_DEAD)
        job_say(which, "given up, so the item is dead");
    else if (which->claimed.can_expire)
        job_say(which, "it has expired or has no attempts left, so the item is dead");
    else
        job_say(which, "no attempts are left, so the item is dead");
}

static void note_result(worker *self, job *which, slice result)
{
    if (slice_is(result, "\"dead\""))
        note_death(self, which);
    if (!slice_is(result, "\"lost\""))
        return;
    if (which->verdict == VERDICT_ACK && !which->was_reported)
        job_say(which, "done, but its lease was lost; the item may be delivered again");
    /* A repeated report finds its lease spent, whatever the first one did. */
    bool has_failed = which->verdict != VERDICT_ACK && which->verdict != VERDICT_RELEASE;
    self->may_have_dead_item |= has_failed && which->was_reported;
    if (job_is_late(which)) {
        which->state = JOB_FINISHED;
        which->verdict = VERDICT_UNKNOWN;
    }
}

/* The results are in the order of the jobs, as the leases were. */
void reports_settle(worker *self, channel *line, call_outcome outcome, const char *name)
{
    slice results = call_elements(&line->request, name), result;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (!is_carried(each, line))
            continue;
        if (outcome == CALL_FAILED) {
            each->state = JOB_FINISHED;
            each->was_reported = true;
            continue;
        }
        if (json_next_element(&results, &result))
            note_result(self, each, result);
        if (each->state == JOB_REPORTING)
            job_free(each);
    }
}

static void on_reported(worker *self, channel *line, call_outcome outcome)
{
    if (outcome == CALL_REFUSED)
        worker_fail(self, line->request.problem);
    reports_settle(self, line, outcome, "results");
}

/* A schedule does not die: it starts again with no attempts, and keeps its error. */
static bool died_of_timeout(const job *which, const call *lookup)
{
    if (lookup->status == 403) /* the token lacks `inspect` */
        return which->claimed.is_last_attempt;
    if (which->claimed.is_schedule)
        return slice_is(call_member(lookup, "attempts"), "0") &&
               json_string_is(call_member(lookup, "error"), SLICE(TIMED_OUT));
    return json_string_is(call_member(lookup, "state"), SLICE("dead"));
}

static void on_looked_up(worker *self, channel *line, call_outcome outcome)
{
    for (job *each = self->jobs; each < self->jobs_end && outcome != CALL_FAILED; each++)
        if (is_carried(each, line) && died_of_timeout(each, &line->request))
            note_death(self, each);
    reports_settle(self, line, outcome, "results");
}

static void look_up(worker *self, channel *line, job *which)
{
    buffer path = {0};
    buffer_printf(&path, "%.*s/item?keyBase64=", SLICE_ARGS(buffer_slice(&self->queue->path)));
    base64url_encode(&path, buffer_slice(&which->claimed.key));
    carry(line, which);
    channel_get(self, line, buffer_slice(&path), on_looked_up);
    buffer_free(&path);
}

/* Successes go together; each failure has an error of its own, and so a request. */
void reports_send(worker *self)
{
    channel *line = &self->channels[REPORTS];
    job *first = first_finished(self);
    if (!first || !channel_is_ready(line))
        return;
    if (first->verdict == VERDICT_UNKNOWN) {
        look_up(self, line, first);
        return;
    }
    json_writer *json = channel_begin_body(line);
    if (first->verdict != VERDICT_ACK) {
        job_write_retry(first, json);
        carry(line, first);
        channel_post(self, line, json, "retry", on_reported);
        return;
    }
    reports_carry_acks(self, line, json, "leases");
    channel_post(self, line, json, "ack", on_reported);
}
