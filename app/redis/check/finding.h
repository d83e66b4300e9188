/* How `tidings check` is told of one thing that was found. */
#pragma once

typedef enum { REDIS_FINE, REDIS_WARNING, REDIS_PROBLEM } redis_verdict;

/* `remedy` is NULL with REDIS_FINE. */
typedef void redis_finding(void *context, redis_verdict, const char *text, const char *remedy);
