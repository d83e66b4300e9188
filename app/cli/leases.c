/* What `work` says to the server: claims, reports of finished jobs, and renewals. */
#include "base/clock.h"
#include "base/invariant.h"
#include "cli/errors.h"
#include "cli/terminal.h"
#include "cli/worker.h"
#include "json/walk.h"

#include <stdlib.h>

enum {
    /* Hanging up on a claim could lose a reply that is on its way, and leave its items leased. So
     * a claim is always heard out, and this is the longest that stopping takes when idle. */
    CLAIM_WAIT_MS = 2000,
    LAST_CLAIMS_WAIT_MS = 250, /* under --until-empty, while the last commands may be running */
    LONGEST_RENEWAL_MS = 2000, /* a renewal also tells of a lost lease or a deleted key */
    REPORT_BYTES = 512 * KIB,
};

typedef void end_handler(worker *, channel *, call_outcome);

static void start(worker *self, channel *line, end_handler *on_end)
{
    INVARIANT(!line->on_end);
    line->on_end = on_end;
    line->sent_ms = clock_ms();
    call_begin(&line->request);
    curl_multi_add_handle(self->transfers, line->request.curl);
}

static json_writer *begin_body(channel *line)
{
    buffer_clear(&line->request.body);
    json_writer *json = json_writer_new(&line->request.body);
    json_open_object(json, NULL);
    return json;
}

static void post(worker *self, channel *line, json_writer *json, const char *route,
                 end_handler *on_end)
{
    json_close_object(json);
    json_writer_free(json);
    call_prepare_post(&line->request, route, line == &self->channels[CLAIMS] ? CLAIM_WAIT_MS : 0);
    start(self, line, on_end);
}

static void fail(worker *self, const char *problem)
{
    if (!self->status) {
        say("%s", problem);
        self->status = EXIT_FAILURE;
    }
    self->is_stopping = true;
}

size_t leases_held(worker *self)
{
    size_t count = 0;
    for (job *each = self->jobs; each < self->jobs_end; each++)
        count += each->state != JOB_FREE;
    return count;
}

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

/* Writes the leases of the jobs that succeeded, and returns how many. */
static size_t carry_acks(worker *self, channel *line, json_writer *json, const char *name)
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

/* The results are in the order of the jobs, as the leases were. */
static void settle(worker *self, channel *line, call_outcome outcome, const char *name)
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
        bool is_told = json_next_element(&results, &result);
        if (is_told && slice_is(result, "\"dead\""))
            job_say(each, "no attempts are left, so the item is dead");
        if (is_told && slice_is(result, "\"lost\"") && each->verdict == VERDICT_ACK &&
            !each->was_reported)
            job_say(each, "done, but its lease was lost; the item may be delivered again");
        job_free(each);
    }
}

static void on_reported(worker *self, channel *line, call_outcome outcome)
{
    settle(self, line, outcome, "results");
}

/* Successes go together; each failure has an error of its own, and so a request. */
static void send_report(worker *self, channel *line)
{
    job *first = first_finished(self);
    if (!first)
        return;
    json_writer *json = begin_body(line);
    if (first->verdict != VERDICT_ACK) {
        job_write_retry(first, json);
        carry(line, first);
        post(self, line, json, "retry", on_reported);
        return;
    }
    carry_acks(self, line, json, "leases");
    post(self, line, json, "ack", on_reported);
}

/* An item that comes when we are stopping keeps the verdict that it is accepted with: release. */
static void take_item(worker *self, slice item)
{
    job *slot = NULL;
    for (job *each = self->jobs; each < self->jobs_end; each++)
        slot = !slot && each->state == JOB_FREE ? each : slot;
    buffer value = {0};
    if (!slot || !job_accept(slot, item, &value))
        fail(self, "the reply is not from Tidings: it has an item that was not asked for");
    int error = self->is_stopping ? 0 : job_start(slot, &self->command, buffer_slice(&value));
    if (error) {
        self->status = program_explain(&self->command, error);
        self->is_stopping = true;
    }
    buffer_free(&value);
}

static void on_claimed(worker *self, channel *line, call_outcome outcome)
{
    if (outcome == CALL_REFUSED) /* the acks may fare better alone */
        outcome = CALL_FAILED;
    settle(self, line, outcome, "acked");
    if (outcome != CALL_ANSWERED)
        return;
    if (json_type_of(call_member(&line->request, "items")) != JSON_ARRAY)
        fail(self, "the reply is not from Tidings: it has no items");
    slice items = call_elements(&line->request, "items"), item;
    self->supply = items.length ? SUPPLY_LIKELY : SUPPLY_UNKNOWN;
    while (json_next_element(&items, &item))
        take_item(self, item);
    if (self->cannot_count && self->supply == SUPPLY_UNKNOWN && !leases_held(self) &&
        clock_ms() - line->sent_ms >= CLAIM_WAIT_MS - LAST_CLAIMS_WAIT_MS)
        self->is_stopping = true;
}

static void on_counted(worker *self, channel *line, call_outcome outcome)
{
    const call *request = &line->request;
    if (outcome == CALL_FAILED)
        return;
    self->supply = SUPPLY_PENDING;
    self->is_stopping |= slice_is(call_member(request, "ready"), "0") &&
                         slice_is(call_member(request, "delayed"), "0") &&
                         slice_is(call_member(request, "leased"), "0");
}

static int64_t claim_wait_ms(const worker *self, size_t still_held)
{
    if (!self->chosen->until_empty)
        return CLAIM_WAIT_MS;
    if (still_held)
        return LAST_CLAIMS_WAIT_MS;
    if (self->supply == SUPPLY_PENDING)
        return self->cannot_count ? CLAIM_WAIT_MS : CLAIM_WAIT_MS / 2;
    return 0;
}

/* Acks ride along, which saves a round trip for each item. */
static void send_claim(worker *self, channel *line)
{
    size_t held = leases_held(self);
    if (self->chosen->until_empty && !held && self->supply == SUPPLY_UNKNOWN) {
        call_prepare_get(&line->request, buffer_slice(&self->queue->path), 0);
        start(self, line, on_counted);
        return;
    }
    json_writer *json = begin_body(line);
    size_t acks = carry_acks(self, line, json, "ack");
    int64_t room = self->chosen->jobs - (int64_t)(held - acks);
    if (!room) {
        json_writer_free(json);
        return;
    }
    json_put_integer(json, "max", room);
    json_put_integer(json, "leaseMs", self->chosen->lease_ms);
    json_put_integer(json, "waitMs", claim_wait_ms(self, held - acks));
    json_put_string(json, "holder", slice_of(self->holder));
    post(self, line, json, "claim", on_claimed);
}

static bool is_listed(slice elements, slice wanted)
{
    slice element;
    while (json_next_element(&elements, &element))
        if (slice_equal(element, wanted))
            return true;
    return false;
}

static job *job_with_lease(worker *self, slice lease)
{
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (slice_equal(buffer_slice(&each->lease), lease))
            return each;
    return NULL;
}

/* Jobs may have ended meanwhile, so results are matched with the leases that were sent. */
static void on_renewed(worker *self, channel *line, call_outcome outcome)
{
    if (outcome != CALL_ANSWERED)
        return;
    slice leases = json_inside(json_member(buffer_slice(&line->request.body), "leases")), lease;
    slice results = call_elements(&line->request, "results"), result;
    while (json_next_element(&leases, &lease) && json_next_element(&results, &result)) {
        job *which = job_with_lease(self, lease);
        if (!which)
            continue;
        which->renewed_ms = line->sent_ms;
        if (slice_is(result, "\"lost\""))
            job_stop(which, VERDICT_LOST, "the lease was lost; stopping the command");
        else if (is_listed(call_elements(&line->request, "deleted"), lease))
            job_stop(which, VERDICT_RELEASE, "the key was deleted; stopping the command");
    }
}

/* A job that is waiting for its turn to be reported needs its lease too. */
static bool needs_lease(const job *which)
{
    return (which->state == JOB_RUNNING || which->state == JOB_FINISHED) &&
           which->verdict != VERDICT_LOST && !which->was_reported;
}

static void send_renewal(worker *self, channel *line)
{
    int64_t third = self->chosen->lease_ms / 3;
    int64_t due_if_before = clock_ms() - (third < LONGEST_RENEWAL_MS ? third : LONGEST_RENEWAL_MS);
    bool is_due = false;
    for (job *each = self->jobs; each < self->jobs_end; each++)
        is_due |= needs_lease(each) && each->renewed_ms <= due_if_before;
    if (!is_due)
        return;
    json_writer *json = begin_body(line);
    json_open_array(json, "leases");
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (needs_lease(each))
            json_put_verbatim(json, NULL, buffer_slice(&each->lease));
    json_close_array(json);
    json_put_integer(json, "leaseMs", self->chosen->lease_ms);
    post(self, line, json, "extend", on_renewed);
}

static bool is_ready(const channel *line)
{
    return !line->on_end && clock_ms() >= line->resume_ms;
}

void leases_send(worker *self)
{
    if (is_ready(&self->channels[CLAIMS]) && !self->is_stopping && !errors_have_backlog())
        send_claim(self, &self->channels[CLAIMS]);
    if (is_ready(&self->channels[REPORTS]))
        send_report(self, &self->channels[REPORTS]);
    if (is_ready(&self->channels[RENEWALS]))
        send_renewal(self, &self->channels[RENEWALS]);
}

/* A renewal or a report is of no use once the lease has ended, so it cannot wait as a claim can. */
static int64_t longest_wait_ms(const worker *self, const channel *line)
{
    int64_t third = self->chosen->lease_ms / 3;
    bool is_urgent = line != &self->channels[CLAIMS] && third < LONGEST_RETRY_AFTER_MS;
    return is_urgent ? third : LONGEST_RETRY_AFTER_MS;
}

static void end_request(worker *self, channel *line, CURLcode code)
{
    end_handler *on_end = line->on_end;
    line->on_end = NULL;
    curl_multi_remove_handle(self->transfers, line->request.curl);
    call_outcome outcome = call_finish(&line->request, code);
    if (outcome == CALL_FAILED)
        line->resume_ms = clock_ms() + call_pause_ms(&line->request, longest_wait_ms(self, line));
    else if (outcome == CALL_REFUSED && on_end == on_counted && line->request.status == 403)
        self->cannot_count = true;
    else if (outcome == CALL_REFUSED) {
        line->resume_ms = line == &self->channels[RENEWALS] ? clock_ms() + LONGEST_RENEWAL_MS : 0;
        fail(self, line->request.problem);
    }
    on_end(self, line, outcome);
}

void leases_receive(worker *self)
{
    int count;
    curl_multi_perform(self->transfers, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(self->transfers, &count));) {
        channel *line = self->channels;
        while (line->request.curl != message->easy_handle)
            line++;
        end_request(self, line, message->data.result);
    }
}

void leases_expire(worker *self)
{
    int64_t over_if_before = clock_ms() - self->chosen->lease_ms;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->renewed_ms > over_if_before)
            continue;
        job_stop(each, VERDICT_LOST, "the lease could not be renewed; stopping the command");
        if (each->state == JOB_FINISHED && self->queue->away_since_ms) {
            job_say(each, "the lease ran out in the outage; the item may be delivered again");
            job_free(each);
        }
    }
}
