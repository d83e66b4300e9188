/* Quantities as people write them in settings. */
#pragma once

#include "base/slice.h"

enum { KIB = 1024, MIB = 1024 * KIB };

/* "250ms", "50s", "1.5h". A bare number is refused, since its unit would be a guess. */
bool duration_parse(slice text, int64_t *ms);

/* "4096", "64K", "16MiB": powers of 1,024, in either case. */
bool size_parse(slice text, int64_t *bytes);
