/* An offset is a cursor, written so that offsets sort as text: the number in 16 digits, `_`, and
 * the mark. The mark is how a reader learns that Redis has lost events that it saw. */
#pragma once

#include "board/cursor.h"

enum { OFFSET_SIZE = 40 };

/* Also takes -1 or an absent `text` for the start, and `now`. */
bool offset_parse(cursor *, slice text, fault *why);

/* For a cursor that Redis gave. */
slice offset_text(const cursor *, char space[OFFSET_SIZE]);

/* The protocol's own "cursor", which makes each long poll's URL differ from the one before it.
 * `echoed` is the one that the client sent, if any. */
int64_t offset_cache_stamp(const cursor *, slice echoed, int64_t wall_ms);
