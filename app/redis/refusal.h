/* What an error reply from Redis means for the caller. */
#pragma once

#include "redis/call.h"

void refusal_explain(const char *error, const redis_call *, fault *why);

/* Whether it is for want of an ACL right. */
bool refusal_is_denial(const char *error);
