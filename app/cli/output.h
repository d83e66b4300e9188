/* Standard output and error, for `work`. It has leases to renew, so it cannot wait for a reader
 * that has stopped, such as a pager. What cannot be written yet is kept in a backlog. */
#pragma once

#include "base/slice.h"

/* From now on, nothing here waits for a reader. */
void output_start_backlog(void);

/* Passes on what a command printed, which is never dropped for want of room. `source` tells the
 * commands apart, and is not 0. An unfinished line on standard error is ended before the text of
 * another source. Standard output gets no byte added. */
void output_pass_on(int descriptor, int source, slice bytes);

/* Writes a line of our own to standard error. If a MiB of them is waiting, it is dropped. */
void output_say(slice line);

/* Writes as much of the backlog as the readers will take. */
void output_flush(void);

/* The descriptor that has a backlog, or -1. While there is one, pass on as little as can be. */
int output_blocked(void);

/* A place in standard output: the end of all that has been passed on so far. */
uint64_t output_position(void);
bool output_has_written(uint64_t position);

/* The errno with which a command's standard output was lost, or 0. None is written after that. */
int output_error(void);

/* Finds out whether the reader of standard output has left, without writing to it. */
void output_check_reader(void);
