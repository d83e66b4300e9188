/* One logfmt line on standard error: time, level, pid, event, message. The message is escaped, so
 * it may hold anyone's text, but never pass a token, a secret or a Redis URL. */
#pragma once

#include "base/caller.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } log_level;

/* Lines below this level are not written. It is LOG_INFO at first. */
void log_set_level(log_level);
const char *log_level_name(log_level);

void log_event(log_level, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For what can happen many times a second: a process writes one line for each `event`, a string
 * literal, every 30 s, and that line counts those left out. */
void log_throttled(log_level, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A step in the life of a request, at the debug level; `whose` may be NULL. The arguments are not
 * evaluated at any other level. */
#define LOG_TRACE(whose, ...) (log_traces() ? log_trace(whose, __VA_ARGS__) : (void)0)

bool log_traces(void);
void log_trace(const caller *whose, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
