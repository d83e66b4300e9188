#include "redis/connection/connection.h"

#include "base/clock.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "redis/connection/greeting.h"
#include "redis/connection/resp.h"
#include "report/log.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

enum {
    LOOKUP_POLL_MS = 5,
    MIN_ATTEMPT_GAP_MS = 100,
    DOWN_ATTEMPT_GAP_MS = 250,
    FIRST_GREETING_MS = 3000,
    GREETING_MS = 1500, /* an attempt that hangs must not hide a Redis that is back */
    HEARTBEAT_MS = 500,
    SUSPECT_MS = 1000,
    SILENCE_MS = 2500,
    MAX_UNSENT_BYTES = 256 * 1024, /* hiredis moves all that is left after each partial write */
};

static void enter(redis_connection *self, redis_connection_state state)
{
    static const char *const names[] = {"closed", "greeting", "ready", "retiring"};
    INVARIANT(state == REDIS_CLOSED || state == self->state + 1);
    self->state = state;
    LOG_TRACE(NULL, "redis_connection", "a connection to %s is %s",
              address_describe(&self->address).text, names[state]);
}

/* A subscriber is sent messages that answer nothing, so its replies cannot be counted off. */
static bool is_subscriber(const redis_connection *self)
{
    return self->kind->purpose == FOR_SUBSCRIBING && self->state >= REDIS_READY;
}

static void send_bytes(redis_connection *self, slice command, awaited_reply *awaited)
{
    INVARIANT(!awaited == is_subscriber(self));
    socket_send(&self->socket, command);
    if (awaited)
        STAILQ_INSERT_TAIL(&self->awaited, awaited, in_order);
}

static void send_words(redis_connection *self, const slice *words, size_t count,
                       awaited_reply *awaited)
{
    buffer command = {0};
    resp_add_command(&command, words, count);
    send_bytes(self, buffer_slice(&command), awaited);
    buffer_free(&command);
}

static bool answer_oldest(redis_connection *self, const redis_value *reply)
{
    awaited_reply *oldest = STAILQ_FIRST(&self->awaited);
    if (!oldest)
        return false;
    STAILQ_REMOVE_HEAD(&self->awaited, in_order);
    oldest->on_reply(oldest, reply);
    return true;
}

static void finish_retiring(redis_connection *self)
{
    if (self->state == REDIS_RETIRING && STAILQ_EMPTY(&self->awaited))
        socket_fail(&self->socket, &self->failure);
}

void connection_retire(redis_connection *self, const char *reason)
{
    if (self->state == REDIS_READY) {
        enter(self, REDIS_RETIRING);
        fault_set(&self->failure, FAULT_UNAVAILABLE, "%s", reason);
    }
    finish_retiring(self);
}

void connection_try_again(redis_connection *self)
{
    if (self->is_down && self->state == REDIS_CLOSED)
        timer_start(self->timer, 0);
    self->is_down = false;
}

static void on_reply(redis_socket *socket, const redis_value *reply)
{
    static const fault unasked = {FAULT_UNAVAILABLE, "it sent a reply to no command"};
    redis_connection *self = OWNER_OF(socket, redis_connection, socket);
    if (is_subscriber(self)) {
        self->heartbeat_ms = 0;
        self->kind->message(self->owner, reply);
    } else if (!answer_oldest(self, reply)) {
        socket_fail(socket, &unasked);
    }
    finish_retiring(self);
}

static void on_login(awaited_reply *awaited, const redis_value *reply)
{
    fault why;
    redis_connection *self = OWNER_OF(awaited, redis_connection, login);
    if (!greeting_check_login(reply, self->url, self->kind->purpose == FOR_SENTINEL, &why))
        socket_fail(&self->socket, &why);
}

static void on_select(awaited_reply *awaited, const redis_value *reply)
{
    fault why;
    if (!greeting_check_select(reply, &why))
        socket_fail(&OWNER_OF(awaited, redis_connection, select)->socket, &why);
}

static void become_ready(redis_connection *self)
{
    enter(self, REDIS_READY);
    self->is_down = false;
    self->addresses_tried = 0;
    timer_start(self->timer, HEARTBEAT_MS);
    self->kind->ready(self->owner);
}

static void on_hello(awaited_reply *awaited, const redis_value *reply)
{
    fault why;
    redis_connection *self = OWNER_OF(awaited, redis_connection, hello);
    self->heartbeat_ms = 0;
    if (!reply)
        return;
    bool is_fit = greeting_check_hello(reply, self->url, self->kind->purpose == FOR_SENTINEL, &why);
    if (self->state != REDIS_GREETING && !is_fit)
        connection_retire(self, why.detail);
    else if (!is_fit)
        socket_fail(&self->socket, &why);
    else if (self->state == REDIS_GREETING && socket_is_sound(&self->socket))
        become_ready(self);
}

/* HELLO needs no right, is answered during LOADING and BUSY, and tells when a master is demoted.
 * A subscriber may only PING. */
static void send_heartbeat(redis_connection *self)
{
    self->heartbeat_ms = clock_ms();
    if (is_subscriber(self))
        send_words(self, WORDS(SLICE("PING")), NULL);
    else
        send_words(self, WORDS(SLICE("HELLO"), SLICE("2")), &self->hello);
}

static void greet(redis_connection *self)
{
    char digits[INTEGER_TEXT_SIZE];
    const redis_login *login = redis_url_login(self->url, self->kind->purpose == FOR_SENTINEL);
    slice user = slice_of(login->user), password = slice_of(login->password);
    slice database = integer_text(self->url->database, digits);
    INVARIANT(STAILQ_EMPTY(&self->awaited));
    enter(self, REDIS_GREETING);
    if (user.length)
        send_words(self, WORDS(SLICE("AUTH"), user, password), &self->login);
    else if (password.length)
        send_words(self, WORDS(SLICE("AUTH"), password), &self->login);
    if (self->url->database && self->kind->purpose == FOR_CALLS)
        send_words(self, WORDS(SLICE("SELECT"), database), &self->select);
    send_heartbeat(self);
    timer_start(self->timer, self->failure.code ? GREETING_MS : FIRST_GREETING_MS);
}

/* A host counts as down only when each of its addresses has failed: `localhost` has two. */
static void end_attempt(redis_connection *self, const fault *why)
{
    int64_t gap_ms = MIN_ATTEMPT_GAP_MS;
    /* A closed port at one address must not hide what Redis said at another. */
    if (!self->addresses_tried || strcmp(why->detail, strerror(ECONNREFUSED)) != 0)
        self->failure = *why;
    if (self->state < REDIS_READY) {
        self->address_index++;
        gap_ms = 0;
        if (++self->addresses_tried >= self->lookup.known.count) {
            self->addresses_tried = 0;
            self->is_down = true;
            gap_ms = DOWN_ATTEMPT_GAP_MS;
        }
    }
    enter(self, REDIS_CLOSED);
    timer_start(self->timer, self->attempt_ms + gap_ms - clock_ms());
    while (answer_oldest(self, NULL)) {
    }
    self->kind->lost(self->owner);
}

static void attempt(redis_connection *self)
{
    fault why;
    const host_addresses *known = &self->lookup.known;
    const char *place = self->address.host;
    self->attempt_ms = clock_ms();
    self->fell_silent = false;
    if (self->address.port) {
        lookup_refresh(&self->lookup, place);
        place = known->count ? known->numeric[self->address_index % known->count] : NULL;
    }
    if (!place && !known->failure) {
        timer_start(self->timer, LOOKUP_POLL_MS);
    } else if (!place) {
        fault_set(&why, FAULT_UNAVAILABLE, "%s", known->failure);
        end_attempt(self, &why);
    } else if (socket_open(&self->socket, self->url, &self->address, place)) {
        greet(self);
    } else {
        end_attempt(self, &self->socket.failure);
    }
}

/* How long an answer has been owed, with not a byte coming. */
static int64_t silence_ms(const redis_connection *self)
{
    int64_t sent_ms = self->heartbeat_ms, heard_ms = self->socket.heard_ms;
    return sent_ms ? clock_ms() - (sent_ms > heard_ms ? sent_ms : heard_ms) : 0;
}

static void on_timer(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    redis_connection *self = data;
    if (self->state == REDIS_CLOSED) {
        attempt(self);
        return;
    }
    if (self->state == REDIS_GREETING || silence_ms(self) >= SILENCE_MS)
        self->fell_silent = socket_fail_if_silent(&self->socket);
    else if (self->state == REDIS_READY && !self->heartbeat_ms)
        send_heartbeat(self);
    timer_start(self->timer, HEARTBEAT_MS);
}

static void on_closed(redis_socket *socket)
{
    end_attempt(OWNER_OF(socket, redis_connection, socket), &socket->failure);
}

static void on_drained(redis_socket *socket)
{
    redis_connection *self = OWNER_OF(socket, redis_connection, socket);
    if (self->kind->drained)
        self->kind->drained(self->owner);
}

redis_connection *redis_connect(struct event_base *base, const redis_url *url,
                                const redis_address *address, const redis_connection_kind *kind,
                                void *owner)
{
    static const socket_handlers handlers = {on_reply, on_drained, on_closed};
    redis_connection *self = memory_zeroed(sizeof *self);
    *self = (redis_connection){.address = *address,
                               .kind = kind,
                               .owner = owner,
                               .url = url,
                               .login.on_reply = on_login,
                               .select.on_reply = on_select,
                               .hello.on_reply = on_hello};
    STAILQ_INIT(&self->awaited);
    socket_init(&self->socket, base, &handlers);
    self->timer = memory_checked(evtimer_new(base, on_timer, self));
    timer_start(self->timer, 0);
    return self;
}

void redis_disconnect(redis_connection *self, const char *reason)
{
    socket_free(&self->socket);
    enter(self, REDIS_CLOSED);
    fault_set(&self->failure, FAULT_UNAVAILABLE, "%s", reason);
    while (answer_oldest(self, NULL)) {
    }
    lookup_free(&self->lookup);
    event_free(self->timer);
    free(self);
}

bool connection_is_ready(const redis_connection *self)
{
    return self->state == REDIS_READY && socket_is_sound(&self->socket);
}

bool connection_has_room(const redis_connection *self)
{
    return connection_is_ready(self) && self->socket.unsent_bytes < MAX_UNSENT_BYTES &&
           silence_ms(self) < SUSPECT_MS;
}

int64_t connection_unheard_ms(const redis_connection *self)
{
    return self->socket.heard_ms ? clock_ms() - self->socket.heard_ms : 0;
}

bool connection_is_answering(const redis_connection *self)
{
    return connection_is_ready(self) && connection_unheard_ms(self) < SILENCE_MS;
}

void connection_send_bytes(redis_connection *self, slice command, awaited_reply *awaited)
{
    INVARIANT(self->state == REDIS_READY);
    send_bytes(self, command, awaited);
}

void connection_send_words(redis_connection *self, const slice *words, size_t count,
                           awaited_reply *awaited)
{
    INVARIANT(self->state == REDIS_READY);
    send_words(self, words, count, awaited);
}
