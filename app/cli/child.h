/* One run of the user's command, in a session and so a process group of its own. */
#pragma once

#include "base/units.h"
#include "cli/lines.h"
#include "cli/program.h"

#include <sys/types.h>

enum { MAX_OUTPUT_BYTES = 256 * KIB, MAX_ERROR_BYTES = 4 * KIB };

typedef struct {
    const program *command;
    pid_t pid;
    int lifeline[2];             /* a pipe whose closing kills the group */
    int output_pipe, error_pipe; /* -1 once closed */
    buffer output;               /* the start of standard output, if it is captured */
    buffer error;                /* the end of standard error, which is also passed on */
    line_buffer output_lines, error_lines;
    bool output_was_cut;
    bool has_exited; /* the first process; others of its group may live on */
    int status;      /* as from wait() */
    int64_t kill_at_ms;
} child;

/* Passes on our environment, with `input` as standard input. Returns 0 or an errno. */
int child_start(child *, const program *, char **arguments, slice input);

/* Takes in some of what the pipes hold. */
void child_read(child *);

/* Sends the session SIGTERM. After three seconds, child_has_ended() sends the group SIGKILL. */
void child_stop(child *);

/* Whether the whole group is gone. What the first process leaves behind is stopped. */
bool child_has_ended(child *);

/* Kills the group, if it is still there. */
void child_free(child *);
