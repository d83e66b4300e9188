/* Polls, plain and held, and the poll URL that a page embeds. */
#include "api/boards/handlers.h"
#include "api/boards/reader.h"
#include "auth/access.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"

static void add_poll_url(const reader *self, buffer *url)
{
    const request *req = self->request;
    url_add_path(url, req, self->several ? NULL : "boards", "events");
    if (self->several)
        url_add_parameter(url, "boards", query_text(req, "boards"));
    buffer_add_text(url, self->several ? "&from=" : "?from=");
    reader_add_cursors(self, url);
}

static void put_next(const reader *self, json_writer *json)
{
    static buffer url;
    url.length = 0;
    add_poll_url(self, &url);
    url_keep_parameters(&url, self->request, "boards from");
    json_put_string(json, "next", buffer_slice(&url));
}

static slice take_events(reader *self, buffer *joined)
{
    if (!self->several)
        return reader_take_all(self);
    while (reader_take(self, joined))
        buffer_add_char(joined, ',');
    return (slice){joined->data, joined->length - (joined->length > 0)};
}

static void finish(reader *self, json_writer *json, int64_t pause_ms, slice events)
{
    put_next(self, json);
    json_put_integer(json, "pleaseWait", pause_ms);
    json_put_boolean(json, "pleaseReload", reader_loss(self) != LOSS_NONE);
    json_open_array(json, "events");
    if (events.length)
        json_put_verbatim(json, NULL, events);
    json_close_array(json);
    reader_release(self);
    hold_end(self->hold);
    reply_send(self->request);
}

static json_writer *begin(reader *self, bool ready)
{
    json_writer *json = reply_json(self->request, 200);
    json_put_boolean(json, "ready", ready);
    return json;
}

static void send_events(reader *self)
{
    buffer joined = {0};
    slice events = take_events(self, &joined);
    int64_t pause_ms = self->wait_ms || reader_has_more(self) ? 0 : reader_pause_ms(self);
    finish(self, begin(self, true), pause_ms, events);
    buffer_free(&joined);
}

static void send_reload(reader *self)
{
    json_writer *json = begin(self, false);
    reader_report_loss(self, json, self->several);
    finish(self, json, reader_pause_ms(self), NO_SLICE);
}

static void on_check(void *self)
{
    reader_read(self);
}

static void on_hold_end(void *owner, hold_ending ending)
{
    reader *self = owner;
    self->hold = NULL;
    if (hold_answer_ending(self->request, ending))
        return;
    int64_t pause_ms = ending == HOLD_DRAINING ? reader_comeback_ms(self) : 0;
    finish(self, begin(self, true), pause_ms, NO_SLICE);
}

static void start_holding(reader *self)
{
    static const hold_kind held_poll = {.check = on_check, .end = on_hold_end};
    fault why;
    reader_release(self);
    if (!reader_hold(self, &held_poll, self->wait_ms, &why))
        reply_fault(self->request, &why);
}

/* A poll that is already held sits out an outage: its cursor stays good. */
static void on_read(reader *self)
{
    const fault *failure = reader_failure(self);
    if (failure && (!self->hold || failure->code == FAULT_DAMAGED_DATA))
        reader_fail(self, failure);
    else if (reader_loss(self))
        send_reload(self);
    else if (reader_choose(self) || !self->wait_ms || self->request->method == HTTP_HEAD)
        send_events(self);
    else if (self->hold)
        reader_wait(self);
    else
        start_holding(self);
}

static reader *new_poll(request *req, slice from)
{
    fault why;
    int64_t limit = MAX_BATCH, wait_ms = 0;
    reader *self = reader_new(req, from, &why);
    if (!self || !query_integer(req, "limit", 1, MAX_BATCH, &limit, &why) ||
        !query_integer(req, "waitMs", 0, MAX_WAIT_MS, &wait_ms, &why)) {
        reply_fault(req, &why);
        return NULL;
    }
    self->max_events = limit;
    self->max_bytes = MAX_REPLY_BYTES;
    self->wait_ms = wait_ms;
    return self;
}

void board_poll(request *req)
{
    reader *self = new_poll(req, query_text(req, "from"));
    if (self) {
        self->on_read = on_read;
        reader_read(self);
    }
}

/* A place that is already lost stays in the URL, so that the first poll says so. */
static void on_resolved(reader *self)
{
    request *req = self->request;
    if (reader_failure(self)) {
        reader_fail(self, reader_failure(self));
        return;
    }
    buffer url = {0}, token = {0};
    bool granted = access_mint_granted_token(req, &token);
    add_poll_url(self, &url);
    url_keep_parameters(&url, req, granted ? "from token" : "from");
    if (granted)
        url_add_parameter(&url, "token", buffer_slice(&token));
    reader_release(self);
    reply_text(req, 200, "text/plain; charset=utf-8", buffer_slice(&url));
    buffer_free(&url);
    buffer_free(&token);
}

void board_poll_url(request *req)
{
    slice from = query_text(req, "from");
    reader *self = new_poll(req, from.data ? from : SLICE("now"));
    if (self) {
        self->max_events = 0;
        self->on_read = on_resolved;
        reader_read(self);
    }
}
