/* The HTTP statuses that Tidings answers with. */
#pragma once

#include "base/fault.h"

#include <stddef.h>

/* Never sent: it counts, as in nginx, the requests whose client left before the answer. */
enum { STATUS_CLIENT_LEFT = 499 };
enum { STATUS_KINDS = 20 };

typedef struct {
    int code;
    const char *title;
} http_status;

extern const http_status http_statuses[STATUS_KINDS];

size_t status_index(int code);
int fault_status(fault_code);

/* For a client that repeats a request for as long as it gets a 5xx: a 4xx if waiting cannot help.
 */
int fault_status_for_retrier(fault_code);
