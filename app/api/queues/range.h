/* The query parameters that choose a range of keys, and the URL of the next step through it. */
#pragma once

#include "http/reply.h"
#include "queue/walk.h"

/* Reads prefix, state, group, ungrouped, scheduled, after and before. */
bool query_range(request *, queue_range *, fault *why);

/* Reads what write_next gave as `after`, if that is there. It left out the `prefix`. */
bool query_cursor(request *, slice prefix, slice *after, fault *why);

/* Reads what write_moment wrote. Absent text leaves `moment` as it is. */
bool read_moment(slice text, queue_moment *moment, fault *why);
void write_moment(json_writer *, queue_moment);

/* Writes "next": the request's own URL, which ends in `action`, for the step after this one. */
void write_next(json_writer *, const request *, const char *action, const queue_step *);
