#include "redis/node.h"

#include "base/memory.h"
#include "redis/client.h"
#include "redis/cluster.h"
#include "redis/refusal.h"
#include "report/counters.h"
#include "report/log.h"

#include <stdlib.h>

enum {
    MAX_SENT = 512, /* bounds the replies that pile up in Redis, and the writes in doubt */
    MAX_LOSSES = 2, /* a read that itself breaks the connection must not do so for ever */
};

typedef struct script_upload {
    const redis_script *script;
    uint64_t ticket;
} script_upload;

static script_upload *last_upload(redis_node *self, const redis_script *script)
{
    for (size_t i = 0; i < self->upload_count; i++)
        if (self->uploads[i].script == script)
            return &self->uploads[i];
    self->uploads = memory_resize(self->uploads, (self->upload_count + 1) * sizeof *self->uploads);
    self->uploads[self->upload_count] = (script_upload){script, 0};
    return &self->uploads[self->upload_count++];
}

/* Of the calls that missed a script together, the first carries the source for them all. */
static bool send_source_if_needed(redis_node *self, const redis_call *call)
{
    script_upload *upload = last_upload(self, call->script);
    if (upload->ticket > call->ticket)
        return false;
    upload->ticket = self->last_ticket;
    buffer command = {0};
    call_add_as_eval(&command, call);
    link_send(self->link, &command, 0);
    buffer_free(&command);
    return true;
}

static void send_call(redis_node *self, redis_call *call)
{
    self->last_ticket++;
    if (call->is_asking)
        link_send_words(self->link, WORDS(SLICE("ASKING")));
    if (!call->missed_script || !send_source_if_needed(self, call))
        link_send(self->link, &call->bytes, call_write_head(call));
    call->ticket = self->last_ticket;
    call->is_sent = true;
    call_move(call, &self->sent);
    self->sent_count++;
}

void node_send_waiting(redis_node *self)
{
    for (redis_call *call; (call = TAILQ_FIRST(&self->waiting));) {
        if (self->link->is_down)
            call_give_up(call, self->link->failure);
        else if (self->sent_count < MAX_SENT && link_has_room(self->link))
            send_call(self, call);
        else
            break;
    }
}

void node_enqueue(redis_node *self, redis_call *call)
{
    call_move(call, &self->waiting);
    client_dispatch_soon(self->client);
}

static void resume_sending(void *owner)
{
    redis_node *self = owner;
    if (!TAILQ_EMPTY(&self->waiting))
        client_dispatch_soon(self->client);
}

static redis_call *take_oldest_sent(redis_node *self)
{
    redis_call *call = TAILQ_FIRST(&self->sent);
    call_move(call, NULL);
    call->is_sent = false;
    self->sent_count--;
    self->asking_answered = false;
    return call;
}

static void handle_error(redis_node *self, redis_call *call, const char *error)
{
    call->missed_script = call->script && resp_error_among(error, "NOSCRIPT");
    if (call->missed_script) {
        node_enqueue(self, call);
        return;
    }
    if (self->client->cluster && cluster_redirect(self->client->cluster, self, call, error))
        return;
    /* Connecting afresh looks the name up again, which is how hosted services fail over. */
    if (resp_error_among(error, "READONLY NOAUTH"))
        link_retire(self->link, error);
    fault why;
    refusal_explain(error, call->script && call->script->writes, &why);
    if (!self->client->is_quiet && why.code != FAULT_OUTGROWN)
        log_throttled(LOG_WARN, "redis_refused", "Redis at %s answered: %s",
                      address_describe(&self->link->address).text, error);
    call_finish(call, NULL, &why);
}

static void handle_success(redis_call *call, const redis_value *reply)
{
    if (call->visits_all && (call->slot = client_next_master(call->client, call->slot)) != NO_SLOT)
        client_route_again(call);
    else
        call_finish(call, reply, NULL);
}

static void on_reply(void *owner, const redis_value *reply)
{
    redis_node *self = owner;
    if (TAILQ_FIRST(&self->sent)->is_asking && !self->asking_answered) {
        self->asking_answered = true;
        return;
    }
    redis_call *call = take_oldest_sent(self);
    resume_sending(self);
    if (!call->callback)
        call_finish(call, NULL, NULL);
    else if (resp_error(reply))
        handle_error(self, call, resp_error(reply));
    else
        handle_success(call, reply);
}

static void abandon_sent(redis_node *self, const char *reason)
{
    for (redis_call *call; (call = TAILQ_FIRST(&self->sent));) {
        if ((call->script && call->script->writes) || ++call->losses > MAX_LOSSES)
            call_give_up(call, reason);
        take_oldest_sent(self);
        if (call->callback)
            client_route_again(call);
        else
            call_finish(call, NULL, NULL);
    }
}

static void on_lost(void *owner)
{
    redis_node *self = owner;
    self->was_lost = true;
    abandon_sent(self, self->link->failure);
    resume_sending(self);
    if (self->link->is_down && !self->is_logged_down && !self->client->is_quiet) {
        self->is_logged_down = true;
        log_throttled(LOG_ERROR, "redis_down", "Redis at %s is unavailable: %s",
                      address_describe(&self->link->address).text, self->link->failure);
    }
}

static void on_ready(void *owner)
{
    redis_node *self = owner;
    if (self->was_lost)
        counter_add(COUNT_REDIS_RECONNECTS, 1);
    if (self->is_logged_down)
        log_throttled(LOG_INFO, "redis_up", "Redis at %s is back",
                      address_describe(&self->link->address).text);
    self->is_logged_down = false;
    resume_sending(self);
}

redis_node *node_find(const redis *client, const redis_address *address)
{
    redis_node *node = TAILQ_FIRST(&client->nodes);
    while (node && !address_equal(&node->link->address, address))
        node = TAILQ_NEXT(node, in_client);
    return node;
}

redis_node *node_at(redis *client, const redis_address *address)
{
    static const link_kind kind = {LINK_FOR_CALLS, on_ready, on_reply, on_lost, resume_sending};
    redis_node *self = node_find(client, address);
    if (self)
        return self;
    self = memory_zeroed(sizeof *self);
    self->client = client;
    self->link = link_new(client->base, &client->url, address, &kind, self);
    TAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->sent);
    TAILQ_INSERT_TAIL(&client->nodes, self, in_client);
    return self;
}

bool node_is_idle(const redis_node *self)
{
    return TAILQ_EMPTY(&self->waiting) && TAILQ_EMPTY(&self->sent);
}

void node_free(redis_node *self)
{
    TAILQ_REMOVE(&self->client->nodes, self, in_client);
    abandon_sent(self, "another server has become the master");
    while (!TAILQ_EMPTY(&self->waiting))
        client_route_again(TAILQ_FIRST(&self->waiting));
    link_free(self->link);
    free(self->uploads);
    free(self);
}
