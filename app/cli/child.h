/* One run of the user's command, in a session and so a process group of its own. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"

#include <sys/types.h>

enum { MAX_OUTPUT_BYTES = 256 * KIB, MAX_ERROR_BYTES = 4 * KIB };

typedef struct {
    char *path;
    char **arguments;
    bool captures_output;
    int epoll; /* each child's pipes are added to it, with the child as their data */
} program;

typedef struct {
    pid_t pid;
    int output_pipe, error_pipe; /* -1 once closed */
    buffer output;               /* the start of standard output, if it is captured */
    buffer error;                /* the end of standard error, which is also passed on */
    bool output_was_cut;
    bool has_exited; /* the first process; others of its group may live on */
    int status;      /* as from wait() */
    int64_t kill_at_ms;
} child;

/* Looks for the command on PATH, as a shell would. Returns 0 or an errno. */
int program_find(program *);

/* Says why the command cannot be run, and returns the exit status that a shell would give. */
int program_explain(const program *, int error);

/* Keeps commands that print to one file from overwriting each other. */
void children_share_output(void);

/* Passes on our environment, with `input` as standard input. Returns 0 or an errno. */
int child_start(child *, const program *, slice input);

/* Takes in some of what the pipes hold. */
void child_read(child *);

/* Sends the group SIGTERM. child_has_ended() follows that with SIGKILL after three seconds. */
void child_stop(child *);

/* Whether the whole group is gone. What the first process leaves behind is stopped. */
bool child_has_ended(child *);

void child_free(child *);
