/* What `tidings check` finds out about Redis. */
#pragma once

#include "base/slice.h"
#include "redis/check/finding.h"

/* Blocks for a bounded time, and reports whether each master is reachable, new enough, runs scripts
 * on the keys of `kinds` (which ends in NULL) with the rights that Tidings needs, keeps every key,
 * and persists. The URL has passed redis_prepare. */
void redis_check(slice url, slice key_prefix, const char *const *kinds, redis_finding *,
                 void *context);
