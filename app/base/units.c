#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *names; /* space-separated */
    int64_t factor;
} unit;

static bool scale(slice number, int64_t factor, int64_t *result)
{
    char text[24], *end;
    if (!number.length || number.length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", SLICE_ARGS(number));
    double value = strtod(text, &end) * (double)factor;
    if (*end || value > (double)MAX_EXACT_INTEGER)
        return false;
    *result = (int64_t)(value + 0.5);
    return true;
}

static bool read_quantity(slice text, const unit *units, int64_t *result)
{
    slice number = slice_span(&text, "0123456789.");
    for (; units->names; units++)
        if (slice_among(slice_trim(text), units->names))
            return scale(number, units->factor, result);
    return false;
}

bool duration_parse(slice text, int64_t *ms)
{
    static const unit units[] = {{"ms", 1},      {"s", 1000},     {"m", 60000},
                                 {"h", 3600000}, {"d", 86400000}, {NULL, 0}};
    return read_quantity(text, units, ms);
}

bool size_parse(slice text, int64_t *bytes)
{
    static const unit units[] = {{"K k KB kB kb KiB", KIB},
                                 {"M m MB mb MiB", MIB},
                                 {"G g GB gb GiB", (int64_t)KIB * MIB},
                                 {NULL, 0}};
    return slice_to_integer(text, bytes) || read_quantity(text, units, bytes);
}
