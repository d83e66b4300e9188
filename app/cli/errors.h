/* Standard error. `work` has leases to renew, so it cannot wait for a reader that has stopped, such
 * as a pager. It has what cannot be written yet kept in a backlog. */
#pragma once

#include "base/slice.h"

/* From now on, errors_write() does not wait for the reader. */
void errors_start_backlog(void);

void errors_write(slice bytes);

/* Writes as much of the backlog as the reader will take. */
void errors_flush(void);

/* If so, add as little as can be: past a few MiB, text is dropped, and a line says how much. */
bool errors_have_backlog(void);
