/* Sends items in batches, one at a time and in order. So when it stops, every item before the one
 * that it names is stored, and none after it. Whatever returns false has said why. */
#pragma once

#include "cli/call.h"
#include "json/limits.h"

typedef struct {
    call request;
    const char *unit; /* what the input's places are called; NULL for an item from arguments */
    slice defaults;   /* a JSON object of the fields for items that lack them */
    buffer batch;     /* items one after another */
    size_t count;
    size_t starts[MAX_BATCH + 1], lines[MAX_BATCH];
    int64_t send_at_ms; /* when a batch that is not full should be flushed */
    size_t stored, dropped;
} sender;

/* `defaults` must outlive it. */
void sender_open(sender *, remote *queue, slice defaults);
void sender_close(sender *);

/* Takes checked JSON. Once an item without a key is stored, the key that it got is printed. */
bool sender_add(sender *, slice item, size_t line);
bool sender_flush(sender *);

/* Comes before the first item, so that no worker gets one outside the queue's limits. */
bool sender_change_settings(sender *, slice settings, size_t line);

/* Reports a problem, and how much was stored before it. */
bool sender_stop_at(const sender *, size_t line, const char *problem);

bool item_has_key(slice item);
