/* What a job has to show for itself: the item's output, its error, and its log. */
#pragma once

#include "base/units.h"
#include "cli/logbook.h"
#include "json/output.h"

enum { MAX_OUTPUT_BYTES = 256 * KIB, MAX_ERROR_BYTES = 4 * KIB };

typedef struct {
    buffer output; /* only the start is kept */
    buffer error;  /* only the end is kept */
    bool output_was_cut;
    logbook log;
} transcript;

void transcript_add_output(transcript *, slice bytes);
void transcript_add_error(transcript *, slice bytes);

/* Writes the output as JSON if it is JSON, or else as a string. Returns whether all of it fits. */
bool transcript_write_output(const transcript *, json_writer *);

/* As much of the error as the server will keep. */
slice transcript_error(const transcript *);

void transcript_free(transcript *);
