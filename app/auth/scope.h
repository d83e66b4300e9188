/* What a route demands, and whether a token's scope meets it. */
#pragma once

#include "base/fault.h"
#include "base/slice.h"

/* Admin is zero, so that a route whose scope is forgotten is closed. */
typedef enum {
    SCOPE_ADMIN,
    SCOPE_METRICS,
    SCOPE_REVOKE,
    SCOPE_READ,
    SCOPE_APPEND,
    SCOPE_INSPECT,
    SCOPE_PUT,
    SCOPE_WORK,
    SCOPE_OWN,
    SCOPE_MANAGE,
    SCOPE_MEMBER,

    /* From here on, what only a route can have. */
    SCOPE_PUBLIC,
    SCOPE_APPEND_OR_MEMBER, /* the handler must hold a request's `member` to that scope's limits */
    SCOPE_OWN_OR_MEMBER,    /* likewise */
    SCOPE_READ_PREFIX,      /* these are needed on every name that starts with the query's prefix */
    SCOPE_INSPECT_PREFIX,
    SCOPE_OWN_PREFIX,
} scope;

const char *scope_name(scope);

/* Whether it goes with a pattern, and so is about certain boards or queues. */
bool scope_is_named(scope);

/* A set of kinds, with one bit for each. */
typedef unsigned scope_set;
#define SCOPE_BIT(kind) (1u << (kind))

/* `granted` is a space-separated list. These give the kinds of scope in it: all of them, or those
 * that allow what is `needed` on `name`. Words that are not Tidings's own are left out. */
scope_set scopes_in(slice granted);
scope_set scopes_allowing(slice granted, scope needed, slice name);

/* Takes words off `granted` up to one that allows what is `needed` on its pattern, and gives that
 * pattern. Absent at the end. */
slice scopes_next_pattern(slice *granted, scope needed, slice sub);

/* The first word that is no scope, or absent. */
slice scopes_find_unknown(slice words);

/* Whether `word` is one scope, and which. */
bool scope_parse(slice word, scope *kind, slice *pattern);

/* A member owns the state keys that start with "SUB/", so a slash would reach into another's. */
bool sub_can_be_member(slice sub);

/* For messages. */
#define SCOPE_FORMS                                                                             \
    "admin, metrics, revoke, or one of read: append: member: own: inspect: put: work: manage: " \
    "and a pattern"
