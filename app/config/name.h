/* Names of boards and queues, and the patterns that match them. */
#pragma once

#include "base/fault.h"
#include "base/slice.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool name_is_valid(slice name);
bool name_can_hold(slice part);
bool name_check(slice name, fault *why);

/* A pattern is a name, or the start of one and `*`. */
bool pattern_is_valid(slice pattern);
bool pattern_matches(slice pattern, slice name);
