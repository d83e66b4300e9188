#include "api/queues/fields.h"

#include "base/encoding.h"
#include "base/invariant.h"
#include "config/limits.h"
#include "http/query.h"
#include "json/input.h"
#include "json/walk.h"

bool fields_read(fields *self, request *req, slice object, const char *const *names, size_t count,
                 const char *place, fault *why)
{
    INVARIANT(count <= MAX_FIELDS);
    *self = (fields){.request = req, .place = place, .names = names, .why = why};
    return json_fields(object, names, count, self->values, place, why);
}

/* Moves what was decoded into the request's memory. */
static slice keep(request *req, buffer *decoded)
{
    slice kept = request_keep(req, buffer_slice(decoded));
    buffer_free(decoded);
    return kept;
}

bool fields_read_nested_body(fields *self, request *req, const char *const *names, size_t count,
                             int levels, fault *why)
{
    buffer *text = &req->kept_body;
    text->length = 0;
    return json_envelope_read(text, json_is_blank(req->body) ? SLICE("{}") : req->body, levels,
                              why) &&
           fields_read(self, req, buffer_slice(text), names, count, "the body", why);
}

bool fields_read_body(fields *self, request *req, const char *const *names, size_t count,
                      fault *why)
{
    return fields_read_nested_body(self, req, names, count, OUTPUT_LEVELS, why);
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

static bool refuse_number(const fields *self, size_t field, const char *kind, int64_t low,
                          int64_t high)
{
    char expected[96];
    snprintf(expected, sizeof expected, "%s from %lld to %lld", kind, (long long)low,
             (long long)high);
    return refuse(self, field, expected, self->values[field]);
}

bool field_integer(const fields *self, size_t field, int64_t low, int64_t high, int64_t *value)
{
    return !field_is_given(self, field) ||
           (json_to_integer(self->values[field], value) && *value >= low && *value <= high) ||
           refuse_number(self, field, "a whole number", low, high);
}

bool field_time(const fields *self, size_t field, int64_t low, int64_t high, int64_t *value)
{
    return !field_is_given(self, field) ||
           (json_to_time(self->values[field], value) && *value >= low && *value <= high) ||
           refuse_number(self, field, "a number of milliseconds", low, high);
}

bool field_boolean(const fields *self, size_t field, bool *value)
{
    return !field_is_given(self, field) || json_to_boolean(self->values[field], value) ||
           refuse(self, field, "true or false", self->values[field]);
}

bool field_remark(const fields *self, size_t field, size_t most, slice *value)
{
    slice string = self->values[field];
    if (!field_is_given(self, field))
        return true;
    if (json_type_of(string) != JSON_STRING)
        return refuse(self, field, "a string", string);
    buffer text = {0};
    if (!json_to_bytes(string, &text))
        buffer_add(&text, json_inside(string));
    if (text.length > most) {
        text.length = most;
        while ((text.data[text.length] & 0xC0) == 0x80)
            text.length--;
    }
    *value = keep(self->request, &text);
    return true;
}

bool field_array(const fields *self, size_t field, slice *elements, size_t *count)
{
    slice array = field_is_given(self, field) ? self->values[field] : SLICE("[]"), element;
    if (json_type_of(array) != JSON_ARRAY)
        return refuse(self, field, "an array", array);
    *elements = json_inside(array);
    *count = 0;
    for (slice rest = *elements; json_next_element(&rest, &element);)
        if (++*count > MAX_BATCH)
            return FAIL(self->why, FAULT_TOO_LARGE, "%s holds more than %d elements",
                        self->names[field], MAX_BATCH);
    return true;
}

bool field_key(const fields *self, size_t field, slice json, slice *key)
{
    bool is_string = json_type_of(json) == JSON_STRING;
    if (is_string && !memchr(json.data, '\\', json.length)) {
        *key = json_inside(json);
        return true;
    }
    buffer bytes = {0};
    bool valid = json_to_key(json, &bytes);
    *key = keep(self->request, &bytes);
    if (!is_string)
        return valid || refuse(self, field, "a string or a number", json);
    return valid ||
           FAIL(self->why, FAULT_INVALID_ARGUMENT,
                "%s in %s holds half a surrogate pair; send bytes that are not text as %sBase64",
                self->names[field], self->place, self->names[field]);
}

bool field_base64(const fields *self, size_t field, slice json, slice *bytes)
{
    buffer text = {0}, decoded = {0};
    bool valid = json_to_bytes(json, &text) && base64_decode(&decoded, buffer_slice(&text));
    buffer_free(&text);
    *bytes = keep(self->request, &decoded);
    return valid || refuse(self, field, "a string in base64", json);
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
    *key = keep(req, &bytes);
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
