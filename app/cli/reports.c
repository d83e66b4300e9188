/* Tells the server how the jobs of `work` went. */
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

static void write_outputs(worker *self, const channel *line, json_writer *json)
{
    json_open_array(json, "outputs");
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (each->state == JOB_REPORTING && each->carrier == line)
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
            json_put_verbatim(json, NULL, buffer_slice(&each->lease));
            carry(line, each);
            output_bytes += each->process.output.length;
            count++;
        }
    json_close_array(json);
    if (count && self->chosen->output)
        write_outputs(self, line, json);
    return count;
}

static void note_result(worker *self, const job *which, slice result)
{
    bool is_lost = slice_is(result, "\"lost\"");
    if (slice_is(result, "\"dead\"")) {
        job_say(which, "no attempts are left, so the item is dead");
        self->has_dead_item = true;
    }
    if (is_lost && which->verdict == VERDICT_ACK && !which->was_reported)
        job_say(which, "done, but its lease was lost; the item may be delivered again");
    /* A repeated report finds its lease spent, whatever the first one did. */
    bool has_failed = which->verdict == VERDICT_RETRY || which->verdict == VERDICT_DEAD;
    self->may_have_dead_item |= is_lost && has_failed && which->was_reported;
}

/* The results are in the order of the jobs, as the leases were. */
void reports_settle(worker *self, channel *line, call_outcome outcome, const char *name)
{
    slice results = call_elements(&line->request, name), result;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->state != JOB_REPORTING || each->carrier != line)
            continue;
        if (outcome == CALL_FAILED) {
            each->state = JOB_FINISHED;
            each->was_reported = true;
            continue;
        }
        if (json_next_element(&results, &result))
            note_result(self, each, result);
        job_free(each);
    }
}

static void on_reported(worker *self, channel *line, call_outcome outcome)
{
    if (outcome == CALL_REFUSED)
        worker_fail(self, line->request.problem);
    reports_settle(self, line, outcome, "results");
}

/* Successes go together; each failure has an error of its own, and so a request. */
void reports_send(worker *self)
{
    channel *line = &self->channels[REPORTS];
    job *first = first_finished(self);
    if (!first || !channel_is_ready(line))
        return;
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
