/* The settings of every command, from flags and TIDINGS_ variables. */
#pragma once

#include "base/slice.h"
#include "report/log.h"

#include <stdio.h>

enum { MAX_REPEATS = 64, MAX_WORKERS = 256 };

typedef enum { COMMAND_SERVE = 1, COMMAND_TOKEN = 2 } command;

typedef struct {
    slice items[MAX_REPEATS];
    size_t count;
} slice_list;

typedef struct {
    slice pattern;
    int64_t ttl_ms;
    int64_t max_events; /* 0 in a rule that leaves it to --max-events */
} retention;

typedef struct {
    retention items[MAX_REPEATS];
    size_t count;
} retention_list;

/* Texts point into the arguments and the environment. */
typedef struct {
    slice_list listen;
    int64_t socket_mode;
    int64_t workers;
    int64_t max_held; /* 0: derive it from the descriptor limit */
    slice redis_url;
    slice redis_ca, redis_cert, redis_key;
    slice key_prefix;
    slice base_path; /* no slash at the end */
    int64_t ttl_ms;
    int64_t max_events;
    int64_t max_board_bytes;
    retention_list retain;
    retention_list forget;
    int64_t max_attempts;
    int64_t max_queue_items;
    log_level log_level;
    slice secret_file;
    bool open;
    slice_list public_read;
    retention_list cache;
    slice_list allow_origin;
    bool allow_credentials;
    slice_list scope;
    slice sub;
    int64_t expires_ms;
} settings;

typedef void settings_complaint(void *context, const char *problem);

/* `arguments` are those after the command's name, ending in NULL. A flag wins over its variable.
 * Reports every problem and is then false; what was refused keeps its default. */
bool settings_read(settings *, command, char **arguments, settings_complaint *, void *context);
void settings_print_help(FILE *, command);

/* Reports each TIDINGS_ variable that no flag goes by. These are not refused, because container
 * platforms make such variables of their own. */
void settings_find_stray_variables(settings_complaint *, void *context);

retention settings_retention(const settings *, slice board);

/* How long after its last write a board or a drained queue vanishes whole; 0 for never. */
int64_t settings_forget_ms(const settings *, slice name);

/* How long a shared cache may keep a read of this board; 0 for not at all. */
int64_t settings_cache_ms(const settings *, slice board);
