/* One run of the user's command, in a session and so a process group of its own. */
#pragma once

#include "cli/lines.h"
#include "cli/program.h"
#include "cli/transcript.h"

#include <sys/types.h>

typedef struct {
    const program *command;
    pid_t pid;
    int lifeline[2];             /* a pipe whose closing kills the group */
    int output_pipe, error_pipe; /* -1 once closed */
    transcript *result; /* gets standard error, and standard output if captured or logged */
    line_buffer output_lines, error_lines;
    bool is_held_up; /* its standard output is not being read */
    bool has_exited; /* the first process; others of its group may live on */
    int status;      /* as from wait() */
    int64_t kill_at_ms;
} child;

/* Passes on our environment, with `input` as standard input. Returns 0 or an errno. */
int child_start(child *, const program *, char **arguments, slice input, transcript *);

/* Takes in some of what the pipes hold. */
void child_read(child *);

/* Leaves standard output unread while the log is backed up, and takes it up again after. */
void child_keep_pace(child *);

/* Sends the session SIGTERM. After three seconds, child_has_ended() sends it SIGKILL. */
void child_stop(child *);

/* Ends the grace of a child that has been stopped. */
void child_kill(child *);

/* How long it is until that SIGKILL, or 0. */
int64_t child_grace_left_ms(const child *);

/* Whether the whole group is gone, and after a stop the whole session. What the first process
 * leaves behind in its group is stopped. */
bool child_has_ended(child *);

/* Kills the group, if it is still there. */
void child_free(child *);
