#include "http/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "config/limits.h"
#include "http/records.h"
#include "report/gauges.h"
#include "report/log.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* How long a request may take to arrive, and how long a peer may leave a reply unread. */
    PATIENCE_MS = 60000,
    /* While the bodies under way are past the first, only those within the second are kept. */
    MAX_UPLOAD_BYTES = 64 * MIB,
    SMALL_BODY_BYTES = 16 * KIB,
    /* A body that is too large is read and dropped, so that the peer gets to hear the 413. */
    MAX_DISCARDED_BYTES = 64 * MIB,
};

struct connection {
    LIST_ENTRY(connection) link;
    connection_set *set;
    int socket;
    struct event *readable;
    struct event *waiting; /* for the rest of a request, or for room to write; often NULL */
    record_reader reader;
    request *request;
    buffer backlog;
    size_t backlog_sent;
    uint16_t request_id;
    bool keep_open;
    bool used;
};

static void stop_waiting(connection *self)
{
    if (self->waiting)
        event_free(self->waiting);
    self->waiting = NULL;
}

static void start_waiting(connection *self, short what, event_callback_fn callback)
{
    stop_waiting(self);
    self->waiting =
        memory_checked(event_new(self->set->events, self->socket, what, callback, self));
    timer_start(self->waiting, PATIENCE_MS);
}

/* The one teardown. An open request stays alive until its handler ends it. */
static void close_connection(connection *self)
{
    request *orphan = self->request;
    LIST_REMOVE(self, link);
    gauge_set(GAUGE_CONNECTIONS, (int64_t)--self->set->count);
    self->set->upload_bytes -= self->reader.body.length;
    stop_waiting(self);
    event_free(self->readable);
    close(self->socket);
    records_reset(&self->reader);
    buffer_free(&self->backlog);
    free(self);

    if (orphan) {
        orphan->connection = NULL;
        orphan->caller.has_left = true;
        if (orphan->on_leave)
            orphan->on_leave(orphan->listener);
    }
}

static void on_request_overdue(int socket, short what, void *self)
{
    (void)socket, (void)what;
    close_connection(self);
}

/* Returns how much is dealt with. After an error the read event closes the connection, so that no
 * writer finds its request ended under it. */
static size_t send_some(connection *self, slice bytes)
{
    ssize_t sent = send(self->socket, bytes.data, bytes.length, MSG_NOSIGNAL);
    if (sent >= 0)
        return (size_t)sent;
    if (errno == EAGAIN || errno == EINTR)
        return 0;
    shutdown(self->socket, SHUT_RDWR);
    return bytes.length;
}

static void after_all_is_sent(connection *self)
{
    if (!self->request && !self->keep_open)
        close_connection(self);
    else if (self->request && self->request->on_drained)
        self->request->on_drained(self->request->listener);
}

static void on_writable(int socket, short what, void *context)
{
    connection *self = context;
    (void)socket;
    if (what & EV_TIMEOUT) {
        close_connection(self);
        return;
    }
    slice unsent = {self->backlog.data + self->backlog_sent,
                    self->backlog.length - self->backlog_sent};
    self->backlog_sent += send_some(self, unsent);
    if (self->backlog_sent < self->backlog.length)
        return;
    buffer_free(&self->backlog);
    self->backlog_sent = 0;
    stop_waiting(self);
    after_all_is_sent(self);
}

static void send_records(connection *self, slice head, slice body, bool last)
{
    static buffer framed;
    records_add_output(&framed, self->request_id, head, body);
    if (last)
        records_add_end(&framed, self->request_id);
    if (last && self->keep_open &&
        (self->set->retiring || self->set->count > self->set->crowded_at))
        records_add_farewell(&framed, self->request_id);

    slice bytes = buffer_slice(&framed);
    size_t sent = connection_is_behind(self) ? 0 : send_some(self, bytes);
    if (sent < bytes.length) {
        if (!connection_is_behind(self))
            start_waiting(self, EV_WRITE | EV_PERSIST, on_writable);
        buffer_add(&self->backlog, (slice){bytes.data + sent, bytes.length - sent});
    }
    buffer_clear(&framed);
}

void connection_write(connection *self, slice head, slice body)
{
    send_records(self, head, body, false);
}

void connection_write_last(connection *self, slice head, slice body)
{
    send_records(self, head, body, true);
    self->request = NULL;
    self->used = true;
    if (!connection_is_behind(self))
        after_all_is_sent(self);
}

bool connection_is_behind(const connection *self)
{
    return self->backlog.length > 0;
}

static bool check_body(const record_reader *reader, slice declared, fault *why)
{
    int64_t length;
    if (reader->body_bytes > MAX_BODY_BYTES)
        return FAIL(why, FAULT_TOO_LARGE, "the body is larger than %d MiB", MAX_BODY_BYTES / MIB);
    if (reader->discarding)
        return FAIL(why, FAULT_OVERLOADED, "too many large bodies are arriving at once");
    if (slice_to_integer(declared, &length) && (size_t)length > reader->body_bytes)
        return FAIL(why, FAULT_INVALID_JSON, "the body was cut off after %zu of its %lld bytes",
                    reader->body_bytes, (long long)length);
    return true;
}

static void refuse_peer(connection *self)
{
    log_throttled(LOG_WARN, "bad_fastcgi",
                  "closed a connection that broke the FastCGI protocol; only a web server's "
                  "FastCGI module should connect here");
    close_connection(self);
}

static void start_request(connection *self)
{
    connection_set *set = self->set;
    slice params[PARAM_KINDS];
    if (!fastcgi_parse(set->parser, buffer_slice(&self->reader.head), params, &self->keep_open)) {
        refuse_peer(self);
        return;
    }
    /* The handler may reply and so close the connection, while it still reads the body. */
    record_reader arrived = self->reader;
    self->reader = (record_reader){0};
    set->upload_bytes -= arrived.body.length;
    stop_waiting(self);

    request *req = request_new(set->services, params);
    self->request = req;
    self->request_id = arrived.request_id;
    req->connection = self;
    req->open_requests = &set->open_requests;
    set->open_requests++;
    req->body = buffer_slice(&arrived.body);
    fault why;
    if (!check_body(&arrived, params[PARAM_CONTENT_LENGTH], &why))
        req->refusal = &why;
    set->dispatch(req);
    records_reset(&arrived);
}

static records_status take_input(connection *self, slice input)
{
    record_reader *reader = &self->reader;
    self->set->upload_bytes -= reader->body.length;
    reader->discarding |=
        reader->body.length > SMALL_BODY_BYTES && self->set->upload_bytes > MAX_UPLOAD_BYTES;
    records_status status = records_step(reader, &input);
    self->set->upload_bytes += reader->body.length;
    return input.length || reader->body_bytes > MAX_DISCARDED_BYTES ? RECORDS_INVALID : status;
}

static void on_readable(int socket, short what, void *context)
{
    static char input[64 * KIB];
    connection *self = context;
    (void)what;
    ssize_t length = recv(socket, input, sizeof input, 0);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* All that a peer may send before its reply is over is ABORT_REQUEST. */
    if (length <= 0 || self->request || connection_is_behind(self)) {
        close_connection(self);
        return;
    }
    self->used = true;
    records_status status = take_input(self, (slice){input, (size_t)length});
    if (status == RECORDS_COMPLETE)
        start_request(self);
    else if (status == RECORDS_INVALID)
        refuse_peer(self);
    else if (!self->waiting)
        start_waiting(self, 0, on_request_overdue);
}

void connection_open(connection_set *set, int socket)
{
    connection *self = memory_zeroed(sizeof *self);
    self->set = set;
    self->socket = socket;
    self->used = true;
    self->readable =
        memory_checked(event_new(set->events, socket, EV_READ | EV_PERSIST, on_readable, self));
    event_add(self->readable, NULL);
    start_waiting(self, 0, on_request_overdue);
    LIST_INSERT_HEAD(&set->members, self, link);
    gauge_set(GAUGE_CONNECTIONS, (int64_t)++set->count);
}

void connections_close_idle(connection_set *set)
{
    for (connection *each = LIST_FIRST(&set->members), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->used || each->request || each->reader.request_id || connection_is_behind(each))
            each->used = false;
        else
            close_connection(each);
    }
}

void connections_close_all(connection_set *set)
{
    for (connection *each = LIST_FIRST(&set->members), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        close_connection(each);
    }
}
