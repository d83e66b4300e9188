/* Places in a board's log. A full cursor, SEQ-MARK, names the event before it: a counter in Redis
 * is rolled back with everything else, so only the reader can testify to what it saw. */
#pragma once

#include "base/fault.h"
#include "base/slice.h"

/* Normalised text: empty for the oldest event kept, "now", "-N", "SEQ" or "SEQ-MARK"; or for a read
 * backwards, "<SEQ" or "<now". */
typedef struct {
    uint8_t length;
    char text[39];
} cursor;

/* An absent `text` means the oldest event kept. */
bool cursor_parse(cursor *, slice text, fault *why);

/* For a read of the events before a number, or before now. */
bool cursor_parse_before(cursor *, slice text, fault *why);

/* For a cursor that Redis gave. */
void cursor_set(cursor *, slice text);

/* To another place in the batch that the cursor follows: its events have one mark. */
void cursor_renumber(cursor *, int64_t seq);

static inline slice cursor_text(const cursor *self)
{
    return (slice){self->text, self->length};
}

static inline bool cursor_looks_back(const cursor *self)
{
    return self->length && *self->text == '<';
}
