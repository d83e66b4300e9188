/* A lasting connection to one address. It logs in, checks what is there, matches replies to
 * commands, notices silence, and connects again whenever it is lost.
 *
 *          its timer             HELLO is answered          it is no longer fit,
 *          runs out              as the URL promised        as when it became a replica
 *   CLOSED ────────> GREETING ───────────────────> READY ──────────────────> RETIRING
 *     ▲                 │                            │                          │
 *     │                 │ refused, or silent         │ cut, or silent           │ the last reply
 *     └─────────────────┴────────────────────────────┴──────────────────────────┘ has come
 *
 * GREETING covers connecting, the TLS handshake and the login. Only READY takes commands. When a
 * greeting has failed at each of the host's addresses, the connection is down until it is READY
 * or told to try again. */
#pragma once

#include "redis/connection/lookup.h"
#include "redis/connection/socket.h"

#include <sys/queue.h>

typedef enum { REDIS_CLOSED, REDIS_GREETING, REDIS_READY, REDIS_RETIRING } redis_connection_state;
typedef enum { FOR_CALLS, FOR_SUBSCRIBING, FOR_SENTINEL } redis_connection_purpose;

/* A command's place among those that await their replies; the sender embeds it in its own struct.
 * `on_reply` is called exactly once, with NULL if the connection is lost first. */
typedef struct awaited_reply {
    void (*on_reply)(struct awaited_reply *, const redis_value *);
    STAILQ_ENTRY(awaited_reply) in_order;
} awaited_reply;

/* None of these, and no `on_reply`, may free the connection. */
typedef struct {
    redis_connection_purpose purpose;
    void (*ready)(void *owner);
    void (*lost)(void *owner);                         /* also after each failed attempt */
    void (*drained)(void *owner);                      /* optional: all that was sent has left */
    void (*message)(void *owner, const redis_value *); /* gets all that a subscriber is sent */
} redis_connection_kind;

typedef struct {
    redis_address address;
    bool is_down;
    bool fell_silent; /* it was last lost by silence, which a long command causes too */
    /* Why it was last lost, with neither address nor password; FAULT_OVERLOADED if Redis is busy.
     */
    fault failure;

    const redis_connection_kind *kind;
    void *owner;
    const redis_url *url;
    redis_connection_state state;
    redis_socket socket;
    STAILQ_HEAD(, awaited_reply) awaited;
    awaited_reply login, select, hello;
    host_lookup lookup;
    size_t address_index;   /* which of the host's addresses to use */
    size_t addresses_tried; /* since it was last ready or declared down */
    struct event *timer;
    int64_t attempt_ms;
    int64_t heartbeat_ms; /* when the unanswered heartbeat was sent, or 0 */
} redis_connection;

redis_connection *redis_connect(struct event_base *, const redis_url *, const redis_address *,
                                const redis_connection_kind *, void *owner);

/* Replies that are still awaited are lost, with `reason` as the failure; `lost` is not called. */
void redis_disconnect(redis_connection *, const char *reason);

bool connection_is_ready(const redis_connection *);

/* Whether a command sent now would leave soon, and for a server that is keeping up. */
bool connection_has_room(const redis_connection *);

/* Whether the server has lately answered anything, however slowly. */
bool connection_is_answering(const redis_connection *);

/* How long it is since the server last sent anything; 0 if it never has. */
int64_t connection_unheard_ms(const redis_connection *);

/* Only in the state READY. A subscriber awaits no reply, and gives NULL. */
void connection_send_bytes(redis_connection *, slice command, awaited_reply *);
void connection_send_words(redis_connection *, const slice *words, size_t count, awaited_reply *);

/* For news that the server is up: a connection that is down no longer is, and tries at once. */
void connection_try_again(redis_connection *);

/* Connects afresh, once the commands already sent have their replies. */
void connection_retire(redis_connection *, const char *reason);
