/* Time zones, from the system's database through the C library. That knows one zone at a time, the
 * one that the variable TZ names. Nothing else in a worker uses local time. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

enum { MAX_ZONE_BYTES = 64 };

/* Adds TZ to the environment, which is safe only before there are other threads. */
void zone_prepare(void);

/* Appends the name of an IANA zone, given in any case, as the database spells it. */
bool zone_spell(buffer *out, slice name, fault *why);

/* Fails with FAULT_INVALID_ARGUMENT if the zone is unknown. Leave a zone when you are done, so that
 * an update of the database is read the next time. */
bool zone_enter(slice spelled_name, fault *why);
void zone_leave(void);

/* The seconds by which the entered zone's clocks are ahead of UTC, at `time` seconds since 1970. */
int64_t zone_offset(int64_t time);
