#include "auth/scope.h"

#include "config/name.h"

static const char *const names[] = {
    [SCOPE_ADMIN] = "admin",   [SCOPE_METRICS] = "metrics", [SCOPE_READ] = "read",
    [SCOPE_APPEND] = "append", [SCOPE_INSPECT] = "inspect", [SCOPE_PUT] = "put",
    [SCOPE_WORK] = "work",     [SCOPE_OWN] = "own",         [SCOPE_MANAGE] = "manage",
    [SCOPE_PUBLIC] = "public",
};

const char *scope_name(scope kind)
{
    return names[kind];
}

bool scope_parse(slice word, scope *kind, slice *pattern)
{
    slice name = slice_split(&word, ':');
    *pattern = word;
    for (*kind = SCOPE_ADMIN; *kind < SCOPE_PUBLIC; ++*kind)
        if (slice_is(name, names[*kind]))
            return *kind < SCOPE_READ ? !pattern->data : pattern_is_valid(*pattern);
    return false;
}

/* Whether a scope of this kind allows, on the same names, all that one of the other does. */
static bool includes(scope kind, scope other)
{
    static const unsigned narrower[SCOPE_PUBLIC] = {
        [SCOPE_WORK] = 1 << SCOPE_INSPECT,
        [SCOPE_OWN] = 1 << SCOPE_READ | 1 << SCOPE_APPEND,
        [SCOPE_MANAGE] = 1 << SCOPE_PUT | 1 << SCOPE_WORK | 1 << SCOPE_INSPECT,
    };
    return kind == other || narrower[kind] >> other & 1;
}

static bool word_allows(slice word, scope needed, slice name)
{
    scope kind;
    slice pattern;
    if (!scope_parse(word, &kind, &pattern))
        return false;
    return kind == SCOPE_ADMIN ||
           (includes(kind, needed) && (!pattern.data || pattern_matches(pattern, name)));
}

bool scope_allows(slice granted, scope needed, slice name)
{
    while (granted.length)
        if (word_allows(slice_split(&granted, ' '), needed, name))
            return true;
    return false;
}
