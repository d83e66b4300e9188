#include "http/query.h"

#include "base/encoding.h"
#include "json/input.h"
#include "json/walk.h"

/* Most text has nothing to decode, and then needs no copy. */
slice url_decode(request *req, slice text, bool plus_is_space)
{
    if (!text.length ||
        (!memchr(text.data, '%', text.length) && !memchr(text.data, '+', text.length)))
        return text;
    return percent_decode(request_allocate(req, text.length), text, plus_is_space);
}

static slice find(const request *req, slice name)
{
    for (size_t i = 0; i < req->query_count; i++)
        if (slice_equal(req->query[i].name, name))
            return req->query[i].value;
    return NO_SLICE;
}

static bool add_parameter(request *req, slice pair, fault *why)
{
    slice written_name = slice_split(&pair, '=');
    slice name = url_decode(req, written_name, true);
    if (slice_is(name, "_"))
        return true;
    slice value = url_decode(req, pair.data ? pair : SLICE(""), true);
    if (!name.data || !value.data)
        return FAIL(why, FAULT_INVALID_ARGUMENT,
                    "the query parameter \"%.*s\" has a %% without two hex digits; write %% itself "
                    "as %%25",
                    SLICE_BRIEF(written_name));
    if (find(req, name).data)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "the query parameter \"%.*s\" is given twice",
                    SLICE_BRIEF(name));
    if (req->query_count == MAX_QUERY_PARAMETERS)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "too many query parameters, from \"%.*s\" on",
                    SLICE_BRIEF(name));
    req->query[req->query_count++] = (query_parameter){name, value};
    return true;
}

bool query_parse(request *req, slice query, fault *why)
{
    while (query.length) {
        slice pair = slice_split(&query, '&');
        if (pair.length && !add_parameter(req, pair, why))
            return false;
    }
    return true;
}

bool query_check_names(const request *req, const char *names, fault *why)
{
    for (size_t i = 0; i < req->query_count; i++)
        if (!slice_among(req->query[i].name, names))
            return FAIL(why, FAULT_INVALID_ARGUMENT,
                        "unknown query parameter \"%.*s\"; this route takes %s%s",
                        SLICE_BRIEF(req->query[i].name), *names ? "only: " : "none", names);
    return true;
}

slice query_text(const request *req, const char *name)
{
    return find(req, slice_of(name));
}

void query_remove(request *req, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < req->query_count; i++)
        if (!slice_is(req->query[i].name, name))
            req->query[kept++] = req->query[i];
    req->query_count = kept;
}

bool query_integer(const request *req, const char *name, int64_t low, int64_t high, int64_t *value,
                   fault *why)
{
    slice text = query_text(req, name), digits = text;
    if (!text.data)
        return true;
    int64_t sign = slice_eat(&digits, SLICE("-")) ? -1 : 1, size;
    if (!slice_to_integer(digits, &size) || sign * size < low || sign * size > high)
        return FAIL(why, FAULT_INVALID_ARGUMENT,
                    "%s must be a whole number from %lld to %lld, not \"%.*s\"", name,
                    (long long)low, (long long)high, SLICE_BRIEF(text));
    *value = sign * size;
    return true;
}

static bool read_time(slice text, int64_t *ms)
{
    if (slice_to_integer(text, ms))
        return true;
    buffer json = {0};
    slice rest = text;
    slice_span(&rest, "0123456789.eE+-");
    bool valid = !rest.length && json_value_read(&json, text, &(fault){0}) &&
                 json_to_time(buffer_slice(&json), ms);
    buffer_free(&json);
    return valid;
}

bool query_time(const request *req, const char *name, int64_t low, int64_t high, int64_t *ms,
                fault *why)
{
    slice text = query_text(req, name);
    return !text.data || (read_time(text, ms) && *ms >= low && *ms <= high) ||
           FAIL(why, FAULT_INVALID_ARGUMENT,
                "%s must be a number of milliseconds from %lld to %lld, not \"%.*s\"", name,
                (long long)low, (long long)high, SLICE_BRIEF(text));
}

bool query_boolean(const request *req, const char *name, bool *value, fault *why)
{
    slice text = query_text(req, name);
    if (!text.data)
        return true;
    *value = slice_equal_ignoring_case(text, SLICE("true"));
    return *value || slice_equal_ignoring_case(text, SLICE("false")) ||
           FAIL(why, FAULT_INVALID_ARGUMENT, "%s must be true or false, not \"%.*s\"", name,
                SLICE_BRIEF(text));
}

static void add_segment(buffer *url, slice segment)
{
    if (segment.length) {
        buffer_add_char(url, '/');
        buffer_add(url, segment);
    }
}

void url_add_path(buffer *url, const request *req, const char *collection, const char *action)
{
    buffer_add(url, req->services->settings->base_path);
    add_segment(url, slice_of(collection));
    if (req->name.length) {
        buffer_add_char(url, '/');
        percent_encode(url, req->name);
    }
    add_segment(url, slice_of(action));
}

static void add_pair(buffer *url, slice name, slice value)
{
    buffer_add_char(url, memchr(url->data, '?', url->length) ? '&' : '?');
    percent_encode(url, name);
    buffer_add_char(url, '=');
    percent_encode(url, value);
}

void url_add_parameter(buffer *url, const char *name, slice value)
{
    add_pair(url, slice_of(name), value);
}

void url_keep_parameters(buffer *url, const request *req, const char *except)
{
    for (size_t i = 0; i < req->query_count; i++)
        if (!slice_among(req->query[i].name, except))
            add_pair(url, req->query[i].name, req->query[i].value);
}
