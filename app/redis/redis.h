/* Redis as the rest of the program sees it: scripts and notifications about one board or queue at
 * a time, whatever the topology. No callback here runs before the function that set it returns. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "base/slice.h"

struct event_base;

typedef struct redis redis;
typedef struct redis_call redis_call;
typedef struct redis_subscription redis_subscription;
typedef struct redisReply redis_value;

/* Made from a .lua file by scripts/embed-lua.sh: app/board/lua/read.lua is `board_read_script`. */
typedef struct {
    const char *source;
    const char *sha1;
    bool writes; /* its first line lacks the flag no-writes */
} redis_script;

/* A board or a queue. Its keys are PREFIX:KIND-NAME-SUFFIX and its channel is PREFIX:KIND-NAME;
 * on a cluster, KIND-NAME stands in braces. */
typedef struct {
    const char *kind;
    slice name;
} redis_subject;

/* Called exactly once, within 4 s, with either `value` or `why`, which last until it returns.
 * FAULT_UNAVAILABLE, FAULT_OVERLOADED, FAULT_FULL (Redis is out of memory) and FAULT_DAMAGED_DATA
 * (a script called `damaged`) mean that nothing was written; FAULT_OUTCOME_UNKNOWN, which only a
 * script that writes can get, that something may have been. */
typedef void redis_callback(void *context, const redis_value *value, const fault *why);

/* Checks a URL without connecting. The detail never holds the password. */
bool redis_check_url(slice url, fault *why);

/* Connects, and from then on reconnects by itself. The URL has passed redis_check_url. */
redis *redis_open(struct event_base *, slice url, slice key_prefix);

/* Fails the calls that are still open. End all subscriptions first. */
void redis_close(redis *);

/* A call is begun, given its keys and then its arguments, which are copied, and sent. */
redis_call *redis_begin(redis *, const redis_script *, redis_subject);
redis_call *redis_begin_command(redis *, const char *command, redis_subject); /* that only reads */
void redis_add_key(redis_call *, const char *suffix);
void redis_add_bytes(redis_call *, slice);
void redis_add_integer(redis_call *, int64_t);
void redis_add_channel(redis_call *); /* the subject's channel, as an argument */
void redis_send(redis_call *, redis_callback *, void *context);

/* Equal for subjects that one server holds at the moment; only for comparing. */
const void *redis_master_of(redis *, redis_subject);

/* Appends the full name of one of the subject's keys. */
void redis_key_name(const redis *, redis_subject, const char *suffix, buffer *out);

/* Gets two of the subject's strings without a script. The value is an array, in which a key that is
 * absent or of another type has no bytes. */
void redis_get_pair(redis *, redis_subject, const char *first_suffix, const char *second_suffix,
                    redis_callback *, void *context);

/* These take NULL and the wrong type, and then give 0, NULL or an absent slice. */
size_t redis_count(const redis_value *array);
const redis_value *redis_item(const redis_value *array, size_t index);
int64_t redis_integer(const redis_value *);
slice redis_bytes(const redis_value *);

/* Calls `hint` for each message on the subject's channel, and each time the subscription comes
 * into force: at first, and after any lost connection. A subject has one subscription at a time.
 * `hint` may end any subscription, and is not called for one that has ended. */
redis_subscription *redis_subscribe(redis *, redis_subject, void (*hint)(void *), void *context);
void redis_unsubscribe(redis_subscription *);

/* Succeeds, with a `value` that means nothing, when every master answers. */
void redis_ping(redis *, redis_callback *, void *context);

typedef struct {
    const slice *names;
    size_t count;
    slice next; /* URL-safe; absent after the last page */
} redis_names;

typedef void redis_names_callback(void *context, const redis_names *page, const fault *why);

/* One bounded page of the subjects of `kind` that have the key `suffix`, over all masters. `from`
 * is absent or an earlier page's `next`; anything else is FAULT_INVALID_CURSOR. */
void redis_list(redis *, const char *kind, const char *suffix, slice from, redis_names_callback *,
                void *context);

typedef enum { REDIS_FINE, REDIS_WARNING, REDIS_PROBLEM } redis_verdict;
/* `remedy` is NULL with REDIS_FINE. */
typedef void redis_finding(void *context, redis_verdict, const char *text, const char *remedy);

/* For `tidings check`: blocks for a bounded time, and reports whether each master is reachable,
 * new enough, grants the rights that Tidings needs, keeps every key, and persists. */
void redis_examine(slice url, slice key_prefix, redis_finding *, void *context);
