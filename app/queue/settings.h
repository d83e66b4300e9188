/* A queue's own settings. They are kept in Redis, so they hold on every host at once. */
#pragma once

#include "queue/queue.h"

typedef enum {
    SETTING_PAUSED,
    SETTING_RATE_MAX,
    SETTING_RATE_PER_MS,
    SETTING_MAX_LEASED,
    SETTING_MAX_ATTEMPTS,
    SETTING_KEEP_BACKOFF,
    SETTING_GROUP_RATE_MAX,
    SETTING_GROUP_RATE_PER_MS,
    SETTING_GROUP_MAX_LEASED,
    SETTING_BACKOFF_FIRST_MS,
    SETTING_BACKOFF_MAX_MS,
    SETTING_TIMEOUT_MS,
    SETTING_HISTORY,
    SETTING_NO_HISTORY, /* since a `history` of 0 is not its default */
    SETTING_KINDS
} queue_setting;

typedef struct {
    queue_call call;

    /* 0 is the default. A change takes NOT_GIVEN for those to leave; both operations set them all.
     */
    int64_t values[SETTING_KINDS];
} queue_settings;

void queue_start_reading_settings(queue_settings *);
void queue_start_changing_settings(queue_settings *);
