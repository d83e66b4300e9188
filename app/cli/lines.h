/* Holds back the unfinished line of one stream of a command, so that no other command's output
 * lands in the middle of it. */
#pragma once

#include "base/buffer.h"

/* Set the first two members, and zero the rest. */
typedef struct {
    int descriptor, source; /* as for output_pass_on() */
    buffer held;
    uint64_t end;   /* output_position() after the last that it passed on */
    bool is_binary; /* it has had a NUL, so its line breaks are no places at which to cut it */
} line_buffer;

/* Passes on the lines that are now whole. A MiB is the most that it holds back. */
void lines_add(line_buffer *, slice bytes);

/* Passes on the bytes at once, for a command that runs alone. */
void lines_pass_on(line_buffer *, slice bytes);

/* Passes on the rest as it is, and frees it. */
void lines_flush(line_buffer *);
