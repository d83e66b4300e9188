#include "cli/call.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/terminal.h"
#include "json/input.h"
#include "json/walk.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum {
    MAX_REPLY_BYTES = 4 * MIB, /* Tidings sends about 1 MiB at most */
    CONNECT_TIMEOUT_MS = 5000,
    SILENCE_MS = 15000, /* beyond the time for which the server may hold the reply */
};

static size_t on_received(char *bytes, size_t one, size_t length, void *context)
{
    call *self = context;
    (void)one;
    if (self->received.length + length > MAX_REPLY_BYTES)
        return 0;
    buffer_add(&self->received, (slice){bytes, length});
    return length;
}

void call_open(call *self, remote *server)
{
    *self = (call){.server = server, .curl = memory_checked(curl_easy_init())};
    curl_easy_setopt(self->curl, CURLOPT_USERAGENT, "tidings/" TIDINGS_VERSION);
    curl_easy_setopt(self->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(self->curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(self->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(self->curl, CURLOPT_ERRORBUFFER, self->curl_problem);
    curl_easy_setopt(self->curl, CURLOPT_WRITEFUNCTION, on_received);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, self);
    if (server->ca_file && *server->ca_file) {
        curl_easy_setopt(self->curl, CURLOPT_CAINFO, server->ca_file);
        curl_easy_setopt(self->curl, CURLOPT_CAPATH, NULL);
    }
}

void call_close(call *self)
{
    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->headers);
    buffer_free(&self->body);
    buffer_free(&self->received);
    buffer_free(&self->reply);
}

static void add_header(call *self, slice header)
{
    char *text = slice_copy(header);
    self->headers = memory_checked(curl_slist_append(self->headers, text));
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, self->headers);
    free(text);
}

static void prepare(call *self, slice path, const char *route, int64_t wait_ms)
{
    buffer url = {0};
    buffer_printf(&url, "%.*s%.*s%s%s%c", SLICE_ARGS(buffer_slice(&self->server->origin)),
                  SLICE_ARGS(path), *route ? "/" : "", route, '\0');
    curl_easy_setopt(self->curl, CURLOPT_URL, url.data);
    buffer_free(&url);

    /* Not a limit on the whole transfer, which a large batch on a slow line would never meet. */
    curl_easy_setopt(self->curl, CURLOPT_LOW_SPEED_TIME, (long)(wait_ms + SILENCE_MS) / 1000);
    curl_slist_free_all(self->headers);
    self->headers = NULL;
    add_header(self, SLICE("Expect:"));
    if (self->server->authorization.length)
        add_header(self, buffer_slice(&self->server->authorization));
    buffer_clear(&self->received);
    self->is_in_doubt = false;
}

void call_prepare_get(call *self, slice path, int64_t wait_ms)
{
    prepare(self, path, "", wait_ms);
    curl_easy_setopt(self->curl, CURLOPT_HTTPGET, 1L);
}

void call_prepare_post(call *self, const char *route, int64_t wait_ms)
{
    prepare(self, buffer_slice(&self->server->path), route, wait_ms);
    add_header(self, SLICE("Content-Type: application/json"));
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDSIZE, (long)self->body.length);
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDS, self->body.data);
}

void call_make_repeatable(call *self)
{
    char header[64];
    snprintf(header, sizeof header, "Idempotency-Key: %016" PRIx64 "%016" PRIx64, random_bits(),
             random_bits());
    add_header(self, slice_of(header));
}

slice call_member(const call *self, const char *name)
{
    return json_member(buffer_slice(&self->reply), name);
}

slice call_elements(const call *self, const char *name)
{
    slice array = call_member(self, name);
    return json_type_of(array) == JSON_ARRAY ? json_inside(array) : SLICE("");
}

static call_outcome judge_transfer(call *self, CURLcode code)
{
    long sent = 0;
    curl_easy_getinfo(self->curl, CURLINFO_REQUEST_SIZE, &sent);
    self->is_in_doubt |= sent > 0;
    snprintf(self->problem, sizeof self->problem, "%.*s: %s",
             SLICE_ARGS(buffer_slice(&self->server->origin)),
             code == CURLE_WRITE_ERROR ? "the reply is too large to be from Tidings"
             : *self->curl_problem     ? self->curl_problem
                                       : curl_easy_strerror(code));
    /* From a server that has never answered, these mean a wrong URL or setting, not an outage. */
    bool is_mistake = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_SSL_CACERT_BADFILE ||
                      code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_WRITE_ERROR ||
                      code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT ||
                      strstr(self->problem, "wrong version number"); /* https:// to a plain port */
    return is_mistake && !self->server->has_answered ? CALL_REFUSED : CALL_FAILED;
}

static void describe_reply(call *self)
{
    buffer detail = {0};
    char *location = NULL;
    curl_easy_getinfo(self->curl, CURLINFO_REDIRECT_URL, &location);
    if (location)
        buffer_printf(&detail, "the server redirects to %s; give the new URL", location);
    else if (!json_to_bytes(call_member(self, "detail"), &detail))
        buffer_printf(&detail, "the reply from %.*s is not from Tidings",
                      SLICE_ARGS(buffer_slice(&self->server->origin)));
    bool lacks_token = self->status == 401 && !self->server->authorization.length;
    snprintf(self->problem, sizeof self->problem, "%.*s (HTTP %ld%s)",
             SLICE_ARGS(buffer_slice(&detail)), self->status,
             lacks_token ? "; set TIDINGS_TOKEN" : "");
    buffer_free(&detail);
}

static call_outcome judge_reply(call *self)
{
    fault ignored;
    bool is_json = json_reply_read(&self->reply, buffer_slice(&self->received), &ignored) &&
                   *self->reply.data == '{';
    if (!is_json)
        self->reply.length = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &self->status);
    if (self->status / 100 == 2 && (is_json || self->takes_text))
        return CALL_ANSWERED;

    describe_reply(self);
    slice code = call_member(self, "code");
    /* A success that is not JSON was cut short, if the server is known to be Tidings. */
    bool is_outage = self->status == 503 || self->status == 429 || self->status == 408 ||
                     (self->status >= 500 && !code.data) ||
                     (self->status / 100 == 2 && self->server->has_answered);
    self->is_in_doubt |= is_outage && !slice_among(code, "\"unavailable\" \"overloaded\"");
    return is_outage ? CALL_FAILED : CALL_REFUSED;
}

call_outcome call_finish(call *self, CURLcode code)
{
    self->status = 0;
    buffer_clear(&self->reply);
    call_outcome outcome = code ? judge_transfer(self, code) : judge_reply(self);
    if (outcome == CALL_FAILED)
        remote_note_outage(self->server, self->problem);
    else if (outcome == CALL_ANSWERED)
        remote_note_answer(self->server);
    return outcome;
}

/* By the wall clock too, since the other one stands still while a laptop sleeps. */
bool call_perform(call *self)
{
    int64_t patience = self->server->retry_for_ms, began = clock_ms();
    int64_t began_by_wall = clock_wall_ms();
    for (;;) {
        call_outcome outcome = call_finish(self, curl_easy_perform(self->curl));
        if (outcome != CALL_FAILED)
            return outcome == CALL_ANSWERED;
        poll(NULL, 0, (int)remote_pause_ms(self->server));
        if (patience &&
            (clock_ms() - began >= patience || clock_wall_ms() - began_by_wall >= patience))
            return COMPLAIN("giving up, since the outage has outlasted --retry-for");
        buffer_clear(&self->received);
    }
}
