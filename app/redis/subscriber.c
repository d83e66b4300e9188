#include "redis/subscriber.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/table.h"
#include "redis/client.h"
#include "report/log.h"

#include <stdlib.h>

enum { SUBSTITUTE_HINT_MS = 1000, ASK_AGAIN_MS = 5000 };

struct redis_subscription {
    subscriber *owner;
    void (*hint)(void *);
    void *context;
    bool is_in_force;
    table_entry by_channel;
    TAILQ_ENTRY(redis_subscription) in_pending;
    char channel[];
};

struct subscriber {
    redis *client;
    redis_link *link; /* NULL until the first subscription */
    table channels;
    TAILQ_HEAD(, redis_subscription) pending; /* those not in force */
    size_t pending_count;
    int64_t substitute_at_ms;
    int64_t ask_again_at_ms; /* 0 unless Redis has refused something */
};

static void set_in_force(redis_subscription *subscription, bool is_in_force)
{
    subscriber *self = subscription->owner;
    if (subscription->is_in_force == is_in_force)
        return;
    subscription->is_in_force = is_in_force;
    if (is_in_force) {
        TAILQ_REMOVE(&self->pending, subscription, in_pending);
        self->pending_count--;
        return;
    }
    if (!self->pending_count++)
        self->substitute_at_ms = clock_ms() + SUBSTITUTE_HINT_MS;
    TAILQ_INSERT_TAIL(&self->pending, subscription, in_pending);
}

static void tell_redis(const redis_subscription *subscription, slice command)
{
    redis_link *link = subscription->owner->link;
    if (link && link_is_ready(link))
        link_send_words(link, WORDS(command, subscription->by_channel.key));
}

static void ask_for_pending(void *owner)
{
    subscriber *self = owner;
    self->ask_again_at_ms = 0;
    for (redis_subscription *at = TAILQ_FIRST(&self->pending); at; at = TAILQ_NEXT(at, in_pending))
        tell_redis(at, SLICE("SUBSCRIBE"));
}

static void note_refusal(subscriber *self, const char *error)
{
    if (!self->pending_count || self->ask_again_at_ms)
        return;
    self->ask_again_at_ms = clock_ms() + ASK_AGAIN_MS;
    log_throttled(LOG_WARN, "redis_subscribe_refused",
                  "waiting requests are checked once a second, because Redis answered: %s", error);
}

/* After SUBSCRIBE, UNSUBSCRIBE and SUBSCRIBE in quick succession, the first two replies reach the
 * second subscription. That costs one needless hint, and the last reply leaves all in order. */
static void on_reply(void *owner, const redis_value *reply)
{
    subscriber *self = owner;
    if (resp_error(reply))
        note_refusal(self, resp_error(reply));
    slice kind = redis_bytes(redis_item(reply, 0));
    table_entry *entry = table_find(&self->channels, redis_bytes(redis_item(reply, 1)));
    if (!entry)
        return;
    redis_subscription *subscription = OWNER_OF(entry, redis_subscription, by_channel);
    if (!slice_is(kind, "message"))
        set_in_force(subscription, slice_is(kind, "subscribe"));
    if (subscription->is_in_force)
        subscription->hint(subscription->context);
}

static void make_pending(table_entry *entry, void *context)
{
    (void)context;
    set_in_force(OWNER_OF(entry, redis_subscription, by_channel), false);
}

static void on_lost(void *owner)
{
    subscriber *self = owner;
    if (self->pending_count < self->channels.count)
        table_each(&self->channels, make_pending, NULL);
}

static redis_node *any_ready_node(const redis *client)
{
    redis_node *node = TAILQ_FIRST(&client->nodes);
    while (node && !link_is_ready(node->link))
        node = TAILQ_NEXT(node, in_client);
    return node;
}

static void move_to(subscriber *self, const redis_node *node)
{
    static const link_kind kind = {LINK_FOR_SUBSCRIBING, ask_for_pending, on_reply, on_lost, NULL};
    if (!node)
        return;
    if (self->link)
        link_free(self->link);
    on_lost(self);
    self->link =
        link_new(self->client->base, &self->client->url, &node->link->address, &kind, self);
}

/* A hint may end any subscription, so this turns the list rather than walk it. */
static void hint_pending(subscriber *self)
{
    self->substitute_at_ms = clock_ms() + SUBSTITUTE_HINT_MS;
    for (size_t left = self->pending_count; left && self->pending_count; left--) {
        redis_subscription *first = TAILQ_FIRST(&self->pending);
        TAILQ_REMOVE(&self->pending, first, in_pending);
        TAILQ_INSERT_TAIL(&self->pending, first, in_pending);
        first->hint(first->context);
    }
}

void subscriber_tick(subscriber *self)
{
    const redis_node *ready = any_ready_node(self->client);
    if (!ready || (!self->link && !self->channels.count))
        return;
    const redis_node *host = self->link ? node_find(self->client, &self->link->address) : NULL;
    if (!host || host->link->is_down)
        move_to(self, ready);
    if (self->ask_again_at_ms && clock_ms() >= self->ask_again_at_ms)
        ask_for_pending(self);
    /* Calls work but these get no messages, so their owners must look for themselves. */
    if (self->pending_count && clock_ms() >= self->substitute_at_ms)
        hint_pending(self);
}

redis_subscription *redis_subscribe(redis *client, redis_subject subject, void (*hint)(void *),
                                    void *context)
{
    subscriber *self = client->subscriber;
    buffer *channel = &client->scratch;
    channel->length = 0;
    subject_add_stem(channel, client, subject);
    redis_subscription *added = memory_zeroed(sizeof *added + channel->length);
    *added = (redis_subscription){self, hint, context, .is_in_force = true};
    memcpy(added->channel, channel->data, channel->length);
    if (!self->link)
        move_to(self, any_ready_node(client));
    table_insert(&self->channels, &added->by_channel, (slice){added->channel, channel->length});
    set_in_force(added, false);
    tell_redis(added, SLICE("SUBSCRIBE"));
    return added;
}

void redis_unsubscribe(redis_subscription *subscription)
{
    tell_redis(subscription, SLICE("UNSUBSCRIBE"));
    set_in_force(subscription, true); /* takes it off the pending list */
    table_remove(&subscription->owner->channels, &subscription->by_channel);
    free(subscription);
}

subscriber *subscriber_new(redis *client)
{
    subscriber *self = memory_zeroed(sizeof *self);
    self->client = client;
    TAILQ_INIT(&self->pending);
    return self;
}

void subscriber_free(subscriber *self)
{
    if (self->link)
        link_free(self->link);
    table_free(&self->channels);
    free(self);
}
