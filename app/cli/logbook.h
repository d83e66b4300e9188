/* A command's standard output on its way to the job's log. It waits as the bytes that were printed,
 * and is cut into lines as they are sent. */
#pragma once

#include "json/output.h"

/* Zeroed, it is closed, and takes nothing. */
typedef struct {
    bool is_open;
    buffer waiting;
    bool has_begun;    /* the place for a byte-order mark is past */
    bool follows_cr;   /* which ended the last line, so an LF ends no other */
    bool has_ended;    /* the output, so its last line needs no line break */
    bool is_sending;   /* a request has some of its lines, and no answer yet */
    bool is_truncated; /* lines were given up, and the server has yet to hear of that */
} logbook;

void logbook_add(logbook *, slice bytes);
void logbook_end(logbook *);

/* Whether so much is waiting that the command should wait too. */
bool logbook_is_backed_up(const logbook *);
bool logbook_has_line(const logbook *);

/* Whether any line has yet to be stored, or its loss reported. */
bool logbook_is_pending(const logbook *);

/* Takes lines, and writes each as an event, until it has reached either limit. */
void logbook_write(logbook *, json_writer *, size_t max_lines, size_t max_bytes);

/* Drops what is waiting, and whatever is added later. */
void logbook_close(logbook *);
