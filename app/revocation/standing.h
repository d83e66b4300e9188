/* Whether tokens have been revoked, as one worker knows it.
 *
 * Asking Redis for each request would double the cost of a poll, and a copy of all revocations
 * would have no bound. So a worker remembers the standing of the holders that it has lately seen.
 * Redis keeps a short list of the holders whose standing has changed. The worker reads that four
 * times a second, and sooner if it is notified, and forgets what it knew of those.
 *
 * What it remembers counts for less than a second after it last asked for the list. Past that, or
 * for a holder that it does not know, a request has to ask, and waits for Redis's answer. */
#pragma once

#include "revocation/store.h"

#include <sys/queue.h>

typedef struct standings standings;

/* True if the token is known not to have been revoked. Otherwise watch it, and ask. */
bool standings_vouch(standings *, const holder *);

typedef struct standing_watch {
    const holder *who;

    /* Answers standing_ask: `why` is NULL if the token is good. FAULT_TOKEN_REVOKED may also come
     * unasked. It is never called from within the functions here. */
    void (*on_verdict)(struct standing_watch *, const fault *why);

    /* The rest is for standing.c. */
    struct known_holder *known;
    LIST_ENTRY(standing_watch) link;
    uint64_t due_from; /* the first look-up that may answer it; 0 if it has not asked */
} standing_watch;

void standing_watch_start(standings *, standing_watch *);
void standing_watch_end(standing_watch *); /* may be repeated, and takes a zeroed watch */
void standing_ask(standing_watch *);
size_t standings_count_watches(const standings *, const holder *);

standings *standings_new(struct event_base *, gate *);
void standings_free(standings *); /* once the gate is idle, and nothing is watched */
