#include "config/origin.h"

#include "config/name.h"

bool origin_from_parts(slice scheme, slice rest, origin *self)
{
    self->scheme = scheme;
    self->port = slice_equal_ignoring_case(scheme, SLICE("https")) ? 443 : 80;
    bool bracketed = slice_eat(&rest, SLICE("["));
    self->host = slice_span(&rest, bracketed ? LETTERS_AND_DIGITS ":." : LETTERS_AND_DIGITS ".-_");
    if (!scheme.length || !self->host.length || (bracketed && !slice_eat(&rest, SLICE("]"))))
        return false;
    return !rest.length || (slice_eat(&rest, SLICE(":")) && slice_to_integer(rest, &self->port) &&
                            self->port < 65536);
}

bool origin_parse(slice text, origin *self)
{
    slice scheme = slice_span(&text, LETTERS_AND_DIGITS "+.-");
    if (!slice_eat(&text, SLICE("://")))
        return false;
    slice host_and_port = slice_split(&text, '/');
    return !text.length && origin_from_parts(scheme, host_and_port, self);
}

bool origin_equal(const origin *a, const origin *b)
{
    return a->port == b->port && slice_equal_ignoring_case(a->scheme, b->scheme) &&
           slice_equal_ignoring_case(a->host, b->host);
}
