/* Server-Sent Events. A slow stream is only a cursor that lags: it is not read for until the
 * client has taken what was sent, so it keeps at most one piece in the worker. */
#include "api/boards/handlers.h"
#include "api/boards/reader.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"

enum { READ_BYTES = 256 * KIB, PIECE_BYTES = 32 * KIB };

static const char EVENT_STREAM[] = "text/event-stream";
static buffer piece, event;

static void add_id(const reader *self)
{
    buffer_add(&piece, SLICE("id: "));
    reader_add_cursors(self, &piece);
    buffer_add_char(&piece, '\n');
}

static void add_message(const reader *self)
{
    add_id(self);
    buffer_add(&piece, SLICE("data: "));
    buffer_add(&piece, buffer_slice(&event));
    buffer_add(&piece, SLICE("\n\n"));
    buffer_clear(&event);
}

static void send_piece(const reader *self)
{
    if (piece.length)
        reply_stream_write(self->request, buffer_slice(&piece));
    buffer_clear(&piece);
}

static void add_reload(reader *self)
{
    json_writer *json = json_writer_new(&event);
    json_open_object(json, NULL);
    reader_report_loss(self, json, true);
    json_put_integer(json, "pleaseWait", reader_pause_ms(self));
    json_close_object(json);
    json_writer_free(json);
    buffer_add(&piece, SLICE("event: reload\n"));
    add_message(self);
}

static void send_news(reader *self)
{
    if (reader_loss(self))
        add_reload(self);
    reader_choose(self);
    while (!reply_stream_is_behind(self->request) && reader_take(self, &event)) {
        add_message(self);
        if (piece.length >= PIECE_BYTES)
            send_piece(self);
    }
    send_piece(self);
}

/* EventSource comes back by itself after `retry`, and resumes from the last id. */
static void end_stream(reader *self)
{
    request *req = self->request;
    buffer_printf(&piece, "retry: %lld\n\n", (long long)reader_comeback_ms(self));
    reader_release(self);
    hold_end(self->hold);
    if (!req->streaming)
        reply_stream_start(req, EVENT_STREAM, NO_SLICE);
    reply_stream_end(req, buffer_slice(&piece));
    buffer_clear(&piece);
}

static void on_read(reader *self)
{
    const fault *failure = reader_failure(self);
    if (failure && failure->code == FAULT_DAMAGED_DATA) {
        end_stream(self);
        return;
    }
    send_news(self);
    if (reader_has_more(self) && !reply_stream_is_behind(self->request))
        hold_wake(self->hold);
    reader_wait(self);
}

static void on_check(void *owner)
{
    reader *self = owner;
    if (reply_stream_is_behind(self->request))
        hold_wait(self->hold);
    else
        reader_read(self);
}

static void on_drained(void *owner)
{
    reader *self = owner;
    hold_wake(self->hold);
}

static void on_heartbeat(void *owner)
{
    reader *self = owner;
    if (!reply_stream_is_behind(self->request))
        reply_stream_write(self->request, SLICE(":\n\n"));
}

static void on_hold_end(void *owner, hold_ending ending)
{
    reader *self = owner;
    (void)ending;
    self->hold = NULL;
    end_stream(self);
}

static void open_stream(reader *self)
{
    static const hold_kind stream = {
        .check = on_check, .end = on_hold_end, .heartbeat = on_heartbeat, .drained = on_drained};
    fault why;
    if (!reader_hold(self, &stream, HOLD_FOREVER, &why)) {
        reader_fail(self, &why);
        return;
    }
    add_id(self);
    buffer_add_char(&piece, '\n');
    reply_stream_start(self->request, EVENT_STREAM, buffer_slice(&piece));
    buffer_clear(&piece);
    self->on_read = on_read;
    on_read(self);
}

/* EventSource gives up for good on a 503, so an outage is answered with 200 and `retry`. */
static void on_first_read(reader *self)
{
    const fault *failure = reader_failure(self);
    if (failure && failure->code == FAULT_DAMAGED_DATA) {
        reader_fail(self, failure);
    } else if (self->request->method == HTTP_HEAD) {
        reader_release(self);
        reply_stream_start(self->request, EVENT_STREAM, NO_SLICE);
        reply_stream_end(self->request, NO_SLICE);
    } else if (failure) {
        end_stream(self);
    } else {
        open_stream(self);
    }
}

void board_stream(request *req)
{
    fault why;
    slice last_id = req->params[PARAM_LAST_EVENT_ID];
    reader *self = reader_new(req, last_id.length ? last_id : query_text(req, "from"), &why);
    if (!self) {
        reply_fault(req, &why);
        return;
    }
    self->max_events = MAX_BATCH;
    self->max_bytes = READ_BYTES;
    self->on_read = on_first_read;
    reader_read(self);
}
