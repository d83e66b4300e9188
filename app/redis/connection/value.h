/* A reply from Redis, as hiredis has parsed it. */
#pragma once

#include "base/slice.h"

typedef struct redisReply redis_value;

/* These take NULL and the wrong type, and then give 0, NULL or an absent slice. */
size_t redis_count(const redis_value *array);
const redis_value *redis_item(const redis_value *array, size_t index);
int64_t redis_integer(const redis_value *);
slice redis_bytes(const redis_value *);
