/* What all operations on a queue share. They are declared in put.h, work.h, logs.h, browse.h,
 * groups.h, manage.h and settings.h, and each runs one script of lua/.
 *
 * An operation is a struct that starts with a queue_call. Its owner zeroes it, fills in the call
 * and the arguments, and passes it to the operation's function. Exactly one of the two callbacks
 * follows, and not before that function returns; the struct and all that it points to must last
 * until then. Results that are slices last until the callback returns. */
#pragma once

#include "config/settings.h"
#include "gate/gate.h"

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)
#define MAX_DELAY_MS (365 * DAY_MS)
#define MAX_LEASE_MS DAY_MS

/* Since 1970: the year 2200, whose microseconds Lua still counts exactly. */
#define LATEST_MOMENT_MS INT64_C(7258118400000)

enum {
    TOP_PRIORITY = 9,
    MAX_ATTEMPTS = 1000000,
    MAX_ERROR_BYTES = 4 * KIB,
    MAX_HOLDER_BYTES = 200,
    MAX_GROUP_BYTES = 128,
    DIGEST_SPACE = 32,
    NOT_GIVEN = -1,
};

typedef struct {
    gate *gate;
    const settings *settings;
    slice name;
} queue;

typedef struct queue_call queue_call;

/* Takes an operation's results from its script's answer. */
typedef bool answer_reader(queue_call *, const redis_value *answer, fault *why);

struct queue_call {
    gate_ticket ticket; /* of which the owner sets `caller` */
    queue queue;
    void (*on_done)(void *operation);
    void (*on_fault)(void *operation, const fault *why);
    void *context; /* the owner's */

    /* The rest belongs to app/queue. */
    gate_order order;
    answer_reader *read;
    struct {
        int64_t deadline_ms;   /* 0 until the operation has had to wait for it */
        uint32_t bytes, items; /* the ticket's own */
    } upkeep;
    struct {
        buffer answers;
        int rounds;
    } ticks;
};

/* The owner calls this before it frees an operation. */
void queue_call_end(void *operation);

/* What became of an item or a lease. lua/modules/reply.lua has the same letters. */
typedef enum {
    RESULT_ADDED = 'a',
    RESULT_REPLACED = 'r',
    RESULT_PARKED = 'p',
    RESULT_STALE = 's',
    RESULT_SKIPPED = 'k',
    RESULT_DONE = 'd',
    RESULT_REQUEUED = 'q',
    RESULT_RETRYING = 't',
    RESULT_DEAD = 'x',
    RESULT_LOST = 'l',
    RESULT_EXTENDED = 'e',
    RESULT_SUPERSEDED = 'u',
    RESULT_EXTENDED_DELETED = 'g',
    RESULT_NO_LOG = 'n',
    RESULT_FULL = 'F',
} queue_result;

typedef struct {
    slice key;
    slice value; /* JSON, unless it is bytes */
    bool is_bytes;
    slice group;       /* empty for none */
    bool is_collected; /* the value is an array of all that were put; in a put, one of them */
    bool has_log;
    int64_t expires_at; /* in ms since 1970, or NOT_GIVEN */
    slice schedule;     /* see schedule.h; empty for none */
    int64_t tick_at;    /* of a stored schedule, in ms since 1970; 0 in an extra run */
} queue_entry;

/* What to watch for items that become ready, and for keys that are finished. */
static inline redis_subject queue_subject(slice name)
{
    return (redis_subject){"queue", name};
}

static inline redis_subject queue_outputs_subject(slice name)
{
    return (redis_subject){"outputs", name};
}
