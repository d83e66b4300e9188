/* Whether the answers to a new connection's first commands show the server that the URL promised.
 * The reply may be NULL, which passes, but for HELLO. */
#pragma once

#include "redis/connection/url.h"
#include "redis/connection/value.h"

bool greeting_check_login(const redis_value *, const redis_url *, bool wants_sentinel, fault *why);
bool greeting_check_select(const redis_value *, fault *why);
bool greeting_check_hello(const redis_value *, const redis_url *, bool wants_sentinel, fault *why);
