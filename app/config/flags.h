/* The table of flags, and how each one's value is read. */
#pragma once

#include "config/settings.h"

typedef enum { COMMAND_SERVE = 1, COMMAND_TOKEN = 2 } command;

typedef struct flag flag;

typedef struct {
    /* False if `text` is no such value. */
    bool (*read)(const flag *, slice text, void *field);
    const char *placeholder; /* NULL for a switch */
    const char *expected;    /* completes "must be …" */
    bool repeats;
} flag_type;

struct flag {
    const char *name; /* without the dashes */
    unsigned commands;
    const flag_type *type;
    size_t offset; /* of its field in the settings */
    int64_t low, high;
    const char *range; /* `low` and `high` as a user would write them */
    const char *initial;
    const char *help;
};

/* Ends with a row that has no name. */
extern const flag flags[];
extern const size_t flag_count;

/* Such a setting is only a variable, since every user of a machine can read command lines. */
bool flag_is_secret(const flag *);
