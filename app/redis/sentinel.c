/* Every sentinel is asked several times a second, and the highest configuration epoch wins. A
 * replaced master goes on taking writes for seconds before it is told, and a sentinel that was
 * cut off goes on naming it, so neither a working master nor one sentinel's word is enough. */
#include "redis/sentinel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "redis/client.h"
#include "report/counters.h"
#include "report/log.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

enum { POLL_MS = 200, MAJORITY_PATIENCE_MS = 500, WITNESS_PATIENCE_MS = 30000 };

typedef enum { AWAITS_NOTHING, AWAITS_EPOCH, AWAITS_ADDRESS } sentinel_step;

typedef struct {
    sentinels *group;
    redis_link *link;
    sentinel_step step;
    int64_t coming_epoch;
    bool names_master;
    redis_address master;
    int64_t epoch;
    char trouble[FAILURE_SIZE];
} sentinel;

struct sentinels {
    redis *client;
    sentinel members[MAX_SEEDS];
    size_t count;
    int64_t epoch;        /* of the master in use */
    int64_t confirmed_ms; /* when a sentinel last named that master */
    int64_t started_ms;
    struct event *timer;
};

static void follow(sentinels *self, const sentinel *witness)
{
    redis *client = self->client;
    redis_node *old = client->master;
    self->epoch = witness->epoch;
    self->confirmed_ms = clock_ms();
    client->master = node_at(client, &witness->master);
    if (!old || old == client->master)
        return;
    counter_add(COUNT_REDIS_RECONNECTS, 1);
    if (!client->is_quiet)
        log_throttled(LOG_WARN, "redis_failover", "the master is now at %s",
                      address_describe(&witness->master).text);
    node_free(old);
}

static void report_no_master(sentinels *self)
{
    const sentinel *telling = &self->members[0];
    for (const sentinel *member = self->members; member < self->members + self->count; member++) {
        if (!*member->trouble)
            return;
        if (link_is_ready(member->link))
            telling = member;
    }
    if (!self->client->is_quiet)
        log_throttled(LOG_ERROR, "sentinels_down", "no sentinel names a master; at %s: %s",
                      address_describe(&telling->link->address).text, telling->trouble);
    client_lacks_master(self->client, "no sentinel names a master: %s", telling->trouble);
}

/* A sentinel that told of the epoch in use has fallen silent, so the others may just be behind. */
static bool awaits_witness(const sentinels *self)
{
    for (const sentinel *member = self->members; member < self->members + self->count; member++)
        if (!member->names_master && member->epoch >= self->epoch)
            return clock_ms() - self->confirmed_ms < WITNESS_PATIENCE_MS;
    return false;
}

/* Only a majority can lower the epoch, as when the sentinels have been set up afresh. */
static void decide(sentinels *self)
{
    const sentinel *best = NULL;
    size_t answers = 0;
    for (const sentinel *member = self->members; member < self->members + self->count; member++) {
        answers += member->names_master;
        if (member->names_master && (!best || member->epoch > best->epoch))
            best = member;
    }
    bool has_waited = clock_ms() - self->started_ms >= MAJORITY_PATIENCE_MS;
    bool has_majority = answers > self->count / 2;
    if (!best)
        report_no_master(self);
    else if (best->epoch >= self->epoch ? has_majority || has_waited
                                        : has_majority && !awaits_witness(self))
        follow(self, best);
}

static void set_trouble(sentinel *self, const char *trouble)
{
    self->names_master = false;
    snprintf(self->trouble, sizeof self->trouble, "%s", trouble);
}

static void read_address(sentinel *self, const redis_value *reply)
{
    int64_t port = 0;
    slice_to_integer(redis_bytes(redis_item(reply, 1)), &port);
    self->names_master = address_set(&self->master, redis_bytes(redis_item(reply, 0)), port);
    self->epoch = self->coming_epoch;
    if (!self->names_master)
        set_trouble(self,
                    resp_error(reply) ? resp_error(reply) : "it knows no master of that name");
}

static void on_reply(void *owner, const redis_value *reply)
{
    sentinel *self = owner;
    if (self->step == AWAITS_EPOCH) {
        self->step = AWAITS_ADDRESS;
        self->coming_epoch = 0;
        slice_to_integer(resp_field(reply, "config-epoch"), &self->coming_epoch);
        return;
    }
    self->step = AWAITS_NOTHING;
    read_address(self, reply);
    decide(self->group);
}

/* MASTER gives an address too, but keeps the old one until the whole failover has ended. */
static void ask(void *owner)
{
    sentinel *self = owner;
    if (self->step != AWAITS_NOTHING || !link_is_ready(self->link))
        return;
    slice name = slice_of(self->group->client->url.master_name);
    link_send_words(self->link, WORDS(SLICE("SENTINEL"), SLICE("MASTER"), name));
    link_send_words(self->link, WORDS(SLICE("SENTINEL"), SLICE("GET-MASTER-ADDR-BY-NAME"), name));
    self->step = AWAITS_EPOCH;
}

static void on_lost(void *owner)
{
    sentinel *self = owner;
    self->step = AWAITS_NOTHING;
    set_trouble(self, self->link->is_down ? self->link->failure : "");
    decide(self->group);
}

static void on_timer(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    sentinels *self = data;
    for (size_t i = 0; i < self->count; i++)
        ask(&self->members[i]);
    timer_start(self->timer, POLL_MS);
}

const char *sentinels_trouble(const sentinels *self, size_t index)
{
    return self->members[index].names_master ? NULL : self->members[index].trouble;
}

sentinels *sentinels_new(redis *client)
{
    static const link_kind kind = {LINK_TO_SENTINEL, ask, on_reply, on_lost, NULL};
    sentinels *self = memory_zeroed(sizeof *self);
    self->client = client;
    self->count = client->url.seed_count;
    self->started_ms = clock_ms();
    for (size_t i = 0; i < self->count; i++) {
        sentinel *member = &self->members[i];
        member->group = self;
        member->link = link_new(client->base, &client->url, &client->url.seeds[i], &kind, member);
    }
    self->timer = memory_checked(evtimer_new(client->base, on_timer, self));
    timer_start(self->timer, POLL_MS);
    return self;
}

void sentinels_free(sentinels *self)
{
    for (size_t i = 0; i < self->count; i++)
        link_free(self->members[i].link);
    event_free(self->timer);
    free(self);
}
