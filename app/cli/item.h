/* An item as a claim delivers it. */
#pragma once

#include "base/buffer.h"

typedef struct {
    buffer key, group, value;
    buffer lease; /* as JSON */
    buffer id;    /* if the claim asked for one */
    int64_t attempt;
    int64_t timeout_ms; /* or 0 */
    bool is_binary;
    bool is_schedule;
    bool can_expire;
    bool is_last_attempt;
    bool has_backoff; /* its queue has that setting */
} item;

/* False if it is no such item. Free it either way. */
bool item_read(item *, slice json);
void item_free(item *);
