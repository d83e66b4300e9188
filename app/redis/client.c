#include "redis/client.h"

#include "base/clock.h"
#include "base/memory.h"
#include "config/limits.h"
#include "redis/cluster.h"
#include "redis/sentinel.h"
#include "redis/subscriber.h"
#include "report/counters.h"

#include <event2/event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TICK_MS = 250,
    CALL_PATIENCE_MS = 3700,
    POSTPONE_MS = 15,
    MAX_OPEN_CALLS = 65536,
    MAX_OPEN_BYTES = 256 * MIB,
};

redis_node *client_master(const redis *self, int slot)
{
    return self->cluster ? cluster_master(self->cluster, slot) : self->master;
}

int client_next_master(const redis *self, int slot)
{
    return self->cluster ? cluster_next_master(self->cluster, slot) : NO_SLOT;
}

void client_lacks_master(redis *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(self->no_master, sizeof self->no_master, format, values);
    va_end(values);
}

void client_dispatch_soon(redis *self)
{
    event_active(self->dispatcher, 0, 0);
}

void client_route_again(redis_call *call)
{
    call->is_asking = call->missed_script = false;
    call_move(call, &call->client->unrouted);
    client_dispatch_soon(call->client);
}

void client_postpone(redis_call *call)
{
    redis *self = call->client;
    if (TAILQ_EMPTY(&self->postponed))
        timer_start(self->retry_timer, POSTPONE_MS);
    call_move(call, &self->postponed);
}

static void admit(redis_call *call, redis_callback *callback, void *context)
{
    redis *self = call->client;
    call->callback = callback;
    call->context = context;
    call->deadline_ms = clock_ms() + CALL_PATIENCE_MS;
    call->is_refused = self->open_calls >= MAX_OPEN_CALLS || self->open_bytes >= MAX_OPEN_BYTES;
    if (call->is_refused)
        buffer_free(&call->bytes);
    call->counted_bytes = call->bytes.length;
    self->open_calls++;
    self->open_bytes += call->counted_bytes;
    TAILQ_INSERT_TAIL(&self->unanswered, call, by_age);
}

void redis_send(redis_call *call, redis_callback *callback, void *context)
{
    counter_add(COUNT_REDIS_CALLS, 1);
    admit(call, callback, context);
    client_route_again(call);
}

void client_send_to(redis_node *node, redis_call *call, redis_callback *callback, void *context)
{
    admit(call, callback, context);
    if (call->is_refused)
        client_route_again(call);
    else
        node_enqueue(node, call);
}

void redis_ping(redis *self, redis_callback *callback, void *context)
{
    redis_call *call = call_plain(self, 0, WORDS(SLICE("PING")));
    call->visits_all = true;
    redis_send(call, callback, context);
}

static void route(redis *self, redis_call *call)
{
    static const fault overloaded = {FAULT_OVERLOADED, "too many calls are waiting for Redis"};
    redis_node *master = client_master(self, call->slot);
    if (call->is_refused)
        call_finish(call, NULL, &overloaded);
    else if (master)
        call_move(call, &master->waiting);
    else if (*self->no_master)
        call_give_up(call, self->no_master);
    else
        client_postpone(call);
}

static void on_dispatch(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    redis *self = data;
    while (!TAILQ_EMPTY(&self->unrouted))
        route(self, TAILQ_FIRST(&self->unrouted));
    for (redis_node *node = TAILQ_FIRST(&self->nodes); node; node = TAILQ_NEXT(node, in_client))
        node_send_waiting(node);
}

static void on_retry(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    redis *self = data;
    while (!TAILQ_EMPTY(&self->postponed))
        client_route_again(TAILQ_FIRST(&self->postponed));
}

/* One timer serves every call: they all wait equally long, so the oldest is the first due. */
static void on_tick(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    redis *self = data;
    int64_t now_ms = clock_ms();
    for (redis_call *call; (call = TAILQ_FIRST(&self->unanswered)) && call->deadline_ms <= now_ms;)
        call_give_up(call, call->redirections ? "the cluster is still moving these keys"
                                              : "it did not answer in time");
    subscriber_tick(self->subscriber);
    client_dispatch_soon(self);
    timer_start(self->ticker, TICK_MS);
}

redis *redis_open(struct event_base *base, slice url, slice key_prefix)
{
    fault why;
    redis *self = memory_zeroed(sizeof *self);
    if (!redis_url_parse(&self->url, url, &why))
        abort();
    signal(SIGPIPE, SIG_IGN); /* hiredis uses plain write() */
    self->base = base;
    buffer_add(&self->key_prefix, key_prefix);
    TAILQ_INIT(&self->nodes);
    TAILQ_INIT(&self->unanswered);
    TAILQ_INIT(&self->unrouted);
    TAILQ_INIT(&self->postponed);
    self->dispatcher = memory_checked(event_new(base, -1, 0, on_dispatch, self));
    self->retry_timer = memory_checked(evtimer_new(base, on_retry, self));
    self->ticker = memory_checked(evtimer_new(base, on_tick, self));
    timer_start(self->ticker, TICK_MS);
    self->subscriber = subscriber_new(self);
    if (self->url.topology == TOPOLOGY_CLUSTER)
        self->cluster = cluster_new(self);
    else if (self->url.topology == TOPOLOGY_SENTINEL)
        self->sentinels = sentinels_new(self);
    else
        self->master = node_at(self, &self->url.seeds[0]);
    return self;
}

void redis_close(redis *self)
{
    while (!TAILQ_EMPTY(&self->unanswered))
        call_give_up(TAILQ_FIRST(&self->unanswered), "this worker is stopping");
    while (!TAILQ_EMPTY(&self->nodes))
        node_free(TAILQ_FIRST(&self->nodes));
    subscriber_free(self->subscriber);
    if (self->cluster)
        cluster_free(self->cluster);
    if (self->sentinels)
        sentinels_free(self->sentinels);
    event_free(self->dispatcher);
    event_free(self->retry_timer);
    event_free(self->ticker);
    buffer_free(&self->key_prefix);
    buffer_free(&self->scratch);
    free(self);
}
