/* A schedule is text: a zone, a space, and a cron expression. Its ticks are the moments when the
 * zone's clocks match the expression. Times are seconds since 1970. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

/* Appends the schedule for what a user typed. Only the zone is checked. */
bool schedule_compose(buffer *out, slice zone, slice expression, fault *why);

/* The first tick at or after `from`. FAULT_INVALID_ARGUMENT means that there is none, or that the
 * schedule is not one that this host knows. */
bool schedule_next_tick(slice schedule, int64_t from, int64_t *tick, fault *why);
