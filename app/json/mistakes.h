/* The common ways to get JSON wrong, in words that say what to do. yajl says only "invalid char".
 */
#pragma once

#include "base/slice.h"

/* What the body is, if it is something other than JSON altogether; or else NULL. */
const char *json_mistaken_body(slice body);

/* The mistake that made the parser stop at `offset`, or NULL if it is none of the common ones. */
const char *json_mistake_at(slice body, size_t offset);
