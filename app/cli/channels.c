/* Carries the requests of `work`, and pauses a channel whose request has failed. */
#include "base/clock.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "cli/terminal.h"
#include "cli/worker.h"

#include <stdlib.h>

/* A dead connection should be given up while there is time to save the leases on a new one. */
static int64_t longest_silence_ms(const worker *self)
{
    enum { SHORTEST_SILENCE_MS = 5000 }; /* a server that has lost Redis says so within 4 s */
    int64_t third = self->chosen->lease_ms / 3;
    if (third < SHORTEST_SILENCE_MS)
        return SHORTEST_SILENCE_MS;
    return third < LONGEST_SILENCE_MS ? third : LONGEST_SILENCE_MS;
}

void channels_open(worker *self)
{
    self->transfers = memory_checked(curl_multi_init());
    /* By default libcurl closes idle connections whenever few requests are under way. */
    curl_multi_setopt(self->transfers, CURLMOPT_MAXCONNECTS, (long)MAX_JOBS);
    self->destination.transfers = self->transfers;
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        call_open(&self->channels[i].request, self->queue);
        self->channels[i].request.silence_ms = longest_silence_ms(self);
    }
}

void channels_close(worker *self)
{
    for (size_t i = 0; i < CHANNEL_COUNT; i++) {
        curl_multi_remove_handle(self->transfers, self->channels[i].request.curl);
        call_close(&self->channels[i].request);
    }
    curl_multi_cleanup(self->transfers);
}

bool channel_is_ready(const channel *line)
{
    return !line->on_end && clock_ms() >= line->resume_ms;
}

void channel_send(worker *self, channel *line, end_handler *on_end)
{
    INVARIANT(!line->on_end);
    line->on_end = on_end;
    line->sent_ms = clock_ms();
    call_begin(&line->request);
    curl_multi_add_handle(self->transfers, line->request.curl);
}

void channel_get(worker *self, channel *line, slice path, end_handler *on_end)
{
    call_prepare_get(&line->request, path, 0);
    channel_send(self, line, on_end);
}

json_writer *channel_begin_body(channel *line)
{
    buffer_clear(&line->request.body);
    json_writer *json = json_writer_new(&line->request.body);
    json_open_object(json, NULL);
    return json;
}

void channel_post(worker *self, channel *line, json_writer *json, const char *route,
                  end_handler *on_end)
{
    json_close_object(json);
    json_writer_free(json);
    call_prepare_post(&line->request, route, line == &self->channels[CLAIMS] ? CLAIM_WAIT_MS : 0);
    if (line == &self->channels[LOGS])
        call_make_repeatable(&line->request);
    channel_send(self, line, on_end);
}

void worker_fail(worker *self, const char *problem)
{
    if (!self->status) {
        say("%s", problem);
        self->status = EXIT_FAILURE;
    }
    self->is_stopping = true;
}

size_t worker_held(const worker *self)
{
    size_t count = 0;
    for (const job *each = self->jobs; each < self->jobs_end; each++)
        count += each->state != JOB_FREE;
    return count;
}

job *worker_job_with_lease(worker *self, slice lease)
{
    for (job *each = self->jobs; each < self->jobs_end; each++)
        if (slice_equal(buffer_slice(&each->claimed.lease), lease))
            return each;
    return NULL;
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
    on_end(self, line, outcome);
}

void channels_receive(worker *self)
{
    int count;
    curl_multi_perform(self->transfers, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(self->transfers, &count));) {
        channel *line = self->channels;
        char *request = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        if (request) {
            post_finish((post *)request, message->data.result);
            continue;
        }
        while (line->request.curl != message->easy_handle)
            line++;
        end_request(self, line, message->data.result);
    }
}
