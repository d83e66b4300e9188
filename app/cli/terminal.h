/* What the commands print: data on standard output, and everything else on standard error. */
#pragma once

#include "base/slice.h"

enum { EXIT_USAGE = 2, EXIT_RELOAD = 3, EXIT_DEAD_ITEMS = 4, EXIT_DELETED = 5 };

/* One line. Keys and replies are in these, so control characters are shown as question marks. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says it and is false, so that a check reads `return COMPLAIN("…")`. */
#define COMPLAIN(...) (say(__VA_ARGS__), false)

/* What to say if SIGINT, SIGTERM or SIGHUP ends the program, in place of what was set before. */
void say_if_interrupted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A line that the next one overwrites. Nothing, unless standard error is a terminal. */
void show_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Leaves the last progress on the screen. */
void end_progress(void);

/* Writes to standard output, or says why it cannot. */
bool print(slice bytes);
