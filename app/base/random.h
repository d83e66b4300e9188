/* Randomness from the kernel, safe for marks and leases, and safe across fork. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

uint64_t random_bits(void);

/* From `low` to `high`, both included. */
int64_t random_between(int64_t low, int64_t high);

/* For a cursor: 64 random bits, in base 36. */
enum { MARK_LENGTH = 13 };
#define BASE_36 "0123456789abcdefghijklmnopqrstuvwxyz"
slice random_mark(char space[MARK_LENGTH]);
