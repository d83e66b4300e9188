/* What one read of a board found. Every reader that shared the read shares its page. */
#pragma once

#include "board/cursor.h"
#include "config/limits.h"
#include "redis/redis.h"

/* A stored event is its data inside an envelope. */
enum { LONGEST_ENVELOPE = 128, LARGEST_EVENT = MAX_VALUE_BYTES + LONGEST_ENVELOPE };

typedef enum { LOSS_NONE, LOSS_EXPIRED, LOSS_AHEAD, LOSS_RESET } loss;

typedef struct {
    slice json;
    slice cursor; /* the place after this event */
    int64_t time_ms;
} board_event;

typedef struct {
    size_t references;
    fault *failure; /* if set, the rest is empty */
    loss lost;
    cursor head;
    int64_t idle_ms; /* since the board's last event; negative if it has had none */
    cursor start;    /* the place asked for, resolved; unset after a loss */
    int64_t start_seq;
    bool more; /* the board goes on past this page */
    size_t count;
    size_t bytes;
    board_event events[]; /* their text lies in one piece, joined by commas */
} page;

/* From the reply of read.lua. NULL if the list holds something that is not the event due. */
page *page_new(const redis_value *reply);
page *page_new_failure(const fault *why);
void page_release(page *);

const char *loss_name(loss);
