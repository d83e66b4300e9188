/* A group's name in an item, in a body's options or in the query. */
#pragma once

#include "api/queues/fields.h"

/* These leave `group` as it is when it is not given. */
bool field_group(const fields *, size_t field, slice *group);
bool query_group(const request *, slice *group, fault *why);

/* For a route that can choose by group. `ungrouped` chooses the items without one, whose group is
 * the empty text. An empty name is refused, since it is what an unset shell variable gives. */
bool choose_group(slice *group, bool is_ungrouped, fault *why);
