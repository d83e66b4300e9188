#include "http/idempotency.h"

enum { LONGEST_KEY = 255 };

static bool has_quote(slice text)
{
    return memchr(text.data, '"', text.length);
}

/* Absent unless `text` is something between one pair of quotes. */
static slice inside_quotes(slice text)
{
    if (!slice_eat(&text, SLICE("\"")) || text.length < 2 || text.data[--text.length] != '"')
        return NO_SLICE;
    return has_quote(text) ? NO_SLICE : text;
}

static slice in_quotes(request *req, slice text)
{
    char *quoted = request_allocate(req, text.length + 2);
    quoted[0] = quoted[text.length + 1] = '"';
    memcpy(quoted + 1, text.data, text.length);
    return (slice){quoted, text.length + 2};
}

bool idempotency_key_read(request *req, idempotency_key *key, fault *why)
{
    slice sent = req->params[PARAM_IDEMPOTENCY_KEY], inside = inside_quotes(sent);
    *key = (idempotency_key){inside.data ? inside : sent, sent, inside};
    if (key->bare.length > LONGEST_KEY)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "Idempotency-Key is longer than %d characters",
                    LONGEST_KEY);
    if (sent.length && !has_quote(sent))
        key->other_spelling = in_quotes(req, sent);
    return true;
}
