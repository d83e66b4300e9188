/* What a route demands, and whether a token's scope meets it. */
#pragma once

#include "base/fault.h"
#include "base/slice.h"

/* Admin is zero, so that a route whose scope is forgotten is closed. */
typedef enum {
    SCOPE_ADMIN,
    SCOPE_METRICS,
    SCOPE_READ,
    SCOPE_APPEND,
    SCOPE_INSPECT,
    SCOPE_PUT,
    SCOPE_WORK,
    SCOPE_OWN,
    SCOPE_MANAGE,
    SCOPE_PUBLIC,
} scope;

const char *scope_name(scope);

/* `granted` is a space-separated list. Words that are not Tidings's own allow nothing. */
bool scope_allows(slice granted, scope needed, slice name);

/* Whether `word` is one scope, and which. */
bool scope_parse(slice word, scope *kind, slice *pattern);
