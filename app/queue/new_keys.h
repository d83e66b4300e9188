/* Keys for items that come without one: UUIDs of version 7, which sort by time. All those of one
 * put follow from its seed, so a repeat of the put needs only that to give the same. */
#pragma once

#include "base/slice.h"

enum { KEY_SEED_BYTES = 16, NEW_KEY_SPACE = 37 };

/* Later than every seed that this process has made. */
void new_key_seed(char seed[KEY_SEED_BYTES]);

/* The key of the item at `index` in its batch, written into `space`. */
slice new_key(char space[NEW_KEY_SPACE], const char seed[KEY_SEED_BYTES], size_t index);
