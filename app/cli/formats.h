/* What people give `put` in place of items or keys, and what to tell them. Advice that would store
 * junk is worse than none, so --lines is advised only for what looks like nothing else. */
#pragma once

#include "base/slice.h"

/* Whether it starts like a JSON object or an array of them, even if a shell took its quotes. */
bool looks_like_item(slice text);

/* Why input is not JSON items. `rest` starts at the first byte that does not fit, and is as much
 * as has arrived. */
const char *mistake_in_items(slice rest, bool in_array, bool follows_items);

/* Why a line under --lines is surely not meant as a key, or NULL. */
const char *mistake_in_key(slice line, bool is_first);
