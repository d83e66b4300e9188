#include "config/name.h"

#include "config/limits.h"

#include <ctype.h>

bool name_is_valid(slice name)
{
    if (!name.length || name.length > MAX_NAME_LENGTH || !isalnum((unsigned char)name.data[0]))
        return false;
    for (size_t i = 1; i < name.length; i++) {
        unsigned char byte = name.data[i];
        if (!isalnum(byte) && !(byte && strchr("_.:@-", byte)))
            return false;
    }
    return true;
}

bool name_check(slice name, fault *why)
{
    return name_is_valid(name) ||
           FAIL(why, FAULT_INVALID_NAME,
                "\"%.*s\" is not a name: use 1 to %d of A-Z a-z 0-9 _ . : @ -, starting with a "
                "letter or digit",
                SLICE_BRIEF(name), MAX_NAME_LENGTH);
}

static bool cut_star(slice *pattern)
{
    bool starred = pattern->length && pattern->data[pattern->length - 1] == '*';
    pattern->length -= starred;
    return starred;
}

bool pattern_is_valid(slice pattern)
{
    return (cut_star(&pattern) && !pattern.length) || name_is_valid(pattern);
}

bool pattern_matches(slice pattern, slice name)
{
    return cut_star(&pattern) ? slice_eat(&name, pattern) : slice_equal(name, pattern);
}
