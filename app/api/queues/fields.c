#include "api/queues/fields.h"

#include "base/encoding.h"
#include "config/limits.h"
#include "http/query.h"
#include "json/input.h"
#include "json/walk.h"

bool fields_read(fields *self, slice object, const char *const *names, size_t count,
                 const char *place, fault *why)
{
    *self = (fields){.place = place, .names = names, .why = why};
    return json_fields(object, names, count, self->values, place, why);
}

bool fields_read_body(fields *self, request *req, const char *const *names, size_t count,
                      fault *why)
{
    buffer text = {0};
    bool valid =
        json_value_read(&text, json_is_blank(req->body) ? SLICE("{}") : req->body, why) &&
        fields_read(self, request_keep(req, buffer_slice(&text)), names, count, "the body", why);
    buffer_free(&text);
    return valid;
}

bool field_is_given(const fields *self, size_t field)
{
    return json_type_of(self->values[field]) != JSON_NULL;
}

static bool refuse(const fields *self, size_t field, const char *expected, slice found)
{
    return FAIL(self->why, FAULT_INVALID_ARGUMENT, "%s in %s must be %s, not %.*s",
                self->names[field], self->place, expected, SLICE_BRIEF(found));
}

bool field_integer(const fields *self, size_t field, int64_t low, int64_t high, int64_t *value)
{
    if (!field_is_given(self, field))
        return true;
    if (json_to_integer(self->values[field], value) && *value >= low && *value <= high)
        return true;
    char expected[80];
    snprintf(expected, sizeof expected, "a whole number from %lld to %lld", (long long)low,
             (long long)high);
    return refuse(self, field, expected, self->values[field]);
}

bool field_boolean(const fields *self, size_t field, bool *value)
{
    return !field_is_given(self, field) || json_to_boolean(self->values[field], value) ||
           refuse(self, field, "true or false", self->values[field]);
}

bool field_strings(const fields *self, size_t field, slice *elements, size_t *count)
{
    slice array = field_is_given(self, field) ? self->values[field] : SLICE("[]"), element;
    if (json_type_of(array) != JSON_ARRAY)
        return refuse(self, field, "an array of strings", array);
    *elements = json_inside(array);
    *count = 0;
    for (slice rest = *elements; json_next_element(&rest, &element);) {
        if (json_type_of(element) != JSON_STRING)
            return FAIL(self->why, FAULT_INVALID_ARGUMENT,
                        "element %zu of %s must be a string, not %.*s", *count + 1,
                        self->names[field], SLICE_BRIEF(element));
        if (++*count > MAX_BATCH)
            return FAIL(self->why, FAULT_TOO_LARGE, "%s holds more than %d elements",
                        self->names[field], MAX_BATCH);
    }
    return true;
}

bool field_text(const fields *self, size_t field, slice string, buffer *out)
{
    if (json_type_of(string) != JSON_STRING)
        return refuse(self, field, "a string", string);
    return json_to_bytes(string, out) ||
           FAIL(self->why, FAULT_INVALID_ARGUMENT,
                "%s in %s holds half a surrogate pair; send bytes that are not text as %sBase64",
                self->names[field], self->place, self->names[field]);
}

bool field_base64(const fields *self, size_t field, slice string, buffer *out)
{
    buffer text = {0};
    bool valid = json_to_bytes(string, &text) && base64_decode(out, buffer_slice(&text));
    buffer_free(&text);
    return valid || refuse(self, field, "a string in base64", string);
}

bool check_key_size(size_t size, const char *place, fault *why)
{
    if (!size)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "%s has an empty key", place);
    return size <= MAX_KEY_BYTES ||
           FAIL(why, FAULT_TOO_LARGE, "%s has a key of %zu bytes; the limit is %d", place, size,
                MAX_KEY_BYTES);
}

static bool decode_query_key(request *req, slice text, slice *key, fault *why)
{
    /* The decoder skips spaces, so a + that was not escaped would silently give another key. */
    if (memchr(text.data, ' ', text.length))
        return FAIL(why, FAULT_INVALID_ARGUMENT, "keyBase64 holds a space; write + as %%2B");
    buffer bytes = {0};
    bool valid = base64_decode(&bytes, text);
    *key = request_keep(req, buffer_slice(&bytes));
    buffer_free(&bytes);
    return valid || FAIL(why, FAULT_INVALID_ARGUMENT, "keyBase64 must be base64, not \"%.*s\"",
                         SLICE_BRIEF(text));
}

bool query_key(request *req, slice *key, fault *why)
{
    slice base64 = query_text(req, "keyBase64");
    *key = query_text(req, "key");
    if (!key->data == !base64.data)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "the query needs either key or keyBase64");
    return (!base64.data || decode_query_key(req, base64, key, why)) &&
           check_key_size(key->length, "the query", why);
}

bool query_prefix(const request *req, slice *prefix, fault *why)
{
    slice given = query_text(req, "prefix");
    *prefix = given.data ? given : SLICE("");
    return given.length <= MAX_KEY_BYTES ||
           FAIL(why, FAULT_TOO_LARGE, "prefix is longer than a key can be, %d bytes",
                MAX_KEY_BYTES);
}
