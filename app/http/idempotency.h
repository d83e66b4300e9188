/* The Idempotency-Key header. Its standard writes the key in quotes and most clients do not, so
 * "abc" and abc are one key. */
#pragma once

#include "http/request.h"

/* Gives the key without quotes. It is empty without the header, and lasts as long as the request.
 */
bool idempotency_key_read(const request *, slice *key, fault *why);
