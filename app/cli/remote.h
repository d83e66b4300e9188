/* One queue or board on a server: its URL, the token, and whether the server is answering. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

typedef struct {
    buffer origin; /* such as https://example.com */
    buffer path;   /* such as /live/queues/mail */
    buffer authorization;
    const char *ca_file;
    int64_t retry_for_ms;
    bool has_answered;
    int64_t cuts;          /* how many transfers have broken or timed out */
    int64_t away_since_ms; /* 0 unless an outage is going on */
} remote;

/* `collection` is "queues" or "boards". Says what is wrong, if anything is. Close it either way. */
bool remote_open(remote *, const char *collection, const options *);
void remote_close(remote *);

/* These say when an outage begins and when it ends, and nothing in between. */
void remote_note_answer(remote *);
void remote_note_outage(remote *, const char *problem, int64_t retry_after_ms);

/* How long to wait before trying again: longer as the outage lasts, and not the same for all. */
int64_t remote_pause_ms(const remote *);
