/* Whom a piece of work is for: all that the layers below HTTP know of a request. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t number; /* names it in the debug log */
    bool has_left;   /* nobody is waiting for the result any more */
} caller;
