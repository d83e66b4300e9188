/* Sends the lines of `work --log`. All jobs share one request at a time, so each job's lines keep
 * their order, and those that are printed meanwhile gather for the next. */
#include "cli/worker.h"
#include "json/limits.h"
#include "json/walk.h"

enum {
    /* Of lines as they were printed. With the last line and every byte escaped, a request still
     * fits the 1 MiB that many proxies allow. */
    REQUEST_BYTES = 64 * KIB,
    HTTP_LOST = 409,
    HTTP_FULL = 507,
};

static void stop_logging(job *which, slice problem)
{
    buffer detail = {0};
    char message[400];
    json_to_bytes(json_member(problem, "detail"), &detail);
    bool is_full = json_string_is(json_member(problem, "code"), SLICE("full"));
    snprintf(message, sizeof message, "the log %s, so the rest of this attempt is not logged%s%.*s",
             is_full ? "is full" : "was refused", detail.length ? ": " : "",
             SLICE_ARGS(buffer_slice(&detail)));
    job_say(which, message);
    buffer_free(&detail);
    logbook_close(&which->result.log);
    which->result.log.is_truncated = true;
}

static int64_t status_of(slice result)
{
    int64_t status = 0;
    json_to_integer(json_member(result, "status"), &status);
    return status;
}

static void note_result(job *which, slice result)
{
    which->result.log.is_sending = false;
    if (status_of(result) == HTTP_LOST)
        job_cancel(which);
    else if (!json_member(result, "nextSeq").data)
        stop_logging(which, result);
}

/* Jobs may have ended meanwhile, so results are matched with the leases that were sent. */
static void on_logged(worker *self, channel *line, call_outcome outcome)
{
    const call *request = &line->request;
    slice results = call_elements(request, "results");
    if (outcome == CALL_FAILED)
        return;
    if (outcome == CALL_REFUSED && request->status != HTTP_FULL)
        worker_fail(self, request->problem);
    slice parts = json_inside(json_member(buffer_slice(&request->body), "logs")), part;
    while (json_next_element(&parts, &part)) {
        slice result;
        if (!json_next_element(&results, &result))
            result = buffer_slice(&request->reply);
        job *which = worker_job_with_lease(self, json_member(part, "lease"));
        if (which && which->result.log.is_sending)
            note_result(which, result);
    }
}

/* Returns how many bytes of the job's output that took. */
static size_t write_part(job *which, json_writer *json, size_t shares)
{
    logbook *log = &which->result.log;
    size_t before = log->waiting.length;
    json_open_object(json, NULL);
    json_put_verbatim(json, "lease", buffer_slice(&which->claimed.lease));
    json_open_array(json, "events");
    logbook_write(log, json, MAX_BATCH / shares, REQUEST_BYTES / shares);
    json_close_array(json);
    json_close_object(json);
    return before - log->waiting.length;
}

/* The jobs have equal shares. If long lines leave no room for some, those go first next time. */
static void write_parts(worker *self, json_writer *json, size_t shares)
{
    size_t slots = (size_t)self->chosen->jobs, bytes = 0;
    json_open_array(json, "logs");
    for (size_t i = 0; i < slots && bytes < REQUEST_BYTES; i++) {
        job *next = &self->jobs[self->log_turn++ % slots];
        if (logbook_has_line(&next->result.log))
            bytes += write_part(next, json, shares);
    }
    json_close_array(json);
}

static void on_truncated(worker *self, channel *line, call_outcome outcome)
{
    job *which =
        worker_job_with_lease(self, json_member(buffer_slice(&line->request.body), "lease"));
    if (which && outcome != CALL_FAILED)
        which->result.log.is_truncated = false;
}

/* So that readers do not take the log for whole. Returns whether there was one to report. */
static bool report_truncation(worker *self, channel *line)
{
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->result.log.is_truncated) {
            json_writer *json = channel_begin_body(line);
            json_put_verbatim(json, "lease", buffer_slice(&each->claimed.lease));
            json_put_boolean(json, "truncated", true);
            channel_post(self, line, json, "log", on_truncated);
            return true;
        }
    }
    return false;
}

void logs_send(worker *self)
{
    channel *line = &self->channels[LOGS];
    if (!self->chosen->log || !channel_is_ready(line))
        return;
    size_t shares = 0;
    for (job *each = self->jobs; each < self->jobs_end; each++) {
        if (each->result.log.is_sending) {
            channel_send(self, line, on_logged); /* as it was, under its Idempotency-Key */
            return;
        }
        shares += logbook_has_line(&each->result.log);
    }
    if (report_truncation(self, line) || !shares)
        return;
    json_writer *json = channel_begin_body(line);
    write_parts(self, json, shares);
    channel_post(self, line, json, "log", on_logged);
}
