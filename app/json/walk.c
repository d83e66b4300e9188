#include "json/walk.h"

#include "base/memory.h"
#include "json/limits.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

json_type json_type_of(slice value)
{
    switch (value.length ? value.data[0] : 'n') {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    case 'n':
        return JSON_NULL;
    default:
        return JSON_NUMBER;
    }
}

slice json_inside(slice container)
{
    return (slice){container.data + 1, container.length - 2};
}

size_t json_string_length(slice text)
{
    const char *end = text.data + text.length;
    const char *quote = text.data;
    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *slashes = quote;
        while (slashes[-1] == '\\')
            slashes--;
        if ((quote - slashes) % 2 == 0)
            return (size_t)(quote + 1 - text.data);
    }
    return 0;
}

static size_t value_length(slice text)
{
    size_t at = 0;
    if (text.data[0] != '"' && text.data[0] != '{' && text.data[0] != '[') {
        while (at < text.length && text.data[at] != ',')
            at++;
        return at;
    }
    int depth = 0;
    do {
        char byte = text.data[at];
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        at += byte == '"' ? json_string_length((slice){text.data + at, text.length - at}) : 1;
    } while (depth);
    return at;
}

bool json_next_element(slice *rest, slice *value)
{
    if (!rest->length)
        return false;
    *value = slice_head(*rest, value_length(*rest));
    *rest = (slice){rest->data + value->length, rest->length - value->length};
    if (!slice_eat(rest, SLICE(",")))
        slice_eat(rest, SLICE(":"));
    return true;
}

bool json_next_member(slice *rest, slice *quoted_name, slice *value)
{
    return json_next_element(rest, quoted_name) && json_next_element(rest, value);
}

static bool has_escapes(slice string)
{
    return memchr(string.data, '\\', string.length) != NULL;
}

static bool string_is(slice string, slice text)
{
    if (!has_escapes(string))
        return slice_equal(json_inside(string), text);
    buffer bytes = {0};
    bool same = json_to_bytes(string, &bytes) && slice_equal(buffer_slice(&bytes), text);
    buffer_free(&bytes);
    return same;
}

bool json_string_is(slice value, slice text)
{
    return json_type_of(value) == JSON_STRING && string_is(value, text);
}

bool json_lists(slice value, slice text)
{
    slice rest = json_type_of(value) == JSON_ARRAY ? json_inside(value) : value, element;
    while (json_next_element(&rest, &element))
        if (json_string_is(element, text))
            return true;
    return false;
}

static bool refuse_field(slice name, const char *const *names, size_t count, const char *place,
                         fault *why)
{
    buffer known = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", names[i]);
    fault_set(why, FAULT_INVALID_ARGUMENT, "%s has the unknown field %.*s; the fields are %.*s",
              place, SLICE_BRIEF(name), SLICE_ARGS(buffer_slice(&known)));
    buffer_free(&known);
    return false;
}

bool json_fields(slice object, const char *const *names, size_t count, slice *values,
                 const char *place, fault *why)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NO_SLICE;
    if (json_type_of(object) != JSON_OBJECT)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "%s must be a JSON object", place);

    slice name, value;
    for (slice rest = json_inside(object); json_next_member(&rest, &name, &value);) {
        size_t i = 0;
        while (i < count && !string_is(name, slice_of(names[i])))
            i++;
        if (i == count)
            return refuse_field(name, names, count, place, why);
        if (values[i].data)
            return FAIL(why, FAULT_INVALID_ARGUMENT, "%s has \"%s\" twice", place, names[i]);
        values[i] = value;
    }
    return true;
}

slice json_member(slice object, const char *wanted)
{
    slice name, value, found = NO_SLICE;
    if (json_type_of(object) != JSON_OBJECT)
        return found;
    for (slice rest = json_inside(object); json_next_member(&rest, &name, &value);)
        if (string_is(name, slice_of(wanted)))
            found = value;
    return found;
}

/* yajl turns half a surrogate pair into some other character, which would change a key. */
static bool has_lone_surrogate(slice string)
{
    bool awaiting_low = false;
    for (const char *at = string.data; at < string.data + string.length; at++) {
        long unit = 0;
        if (*at == '\\' && *++at == 'u') {
            unit = strtol((char[]){at[1], at[2], at[3], at[4], 0}, NULL, 16);
            at += 4;
        }
        if (awaiting_low != (unit >= 0xDC00 && unit <= 0xDFFF))
            return true;
        awaiting_low = unit >= 0xD800 && unit <= 0xDBFF;
    }
    return false;
}

static int add_decoded(void *out, const unsigned char *text, size_t length)
{
    buffer_add(out, (slice){(const char *)text, length});
    return true;
}

bool json_to_bytes(slice value, buffer *out)
{
    static const yajl_callbacks callbacks = {.yajl_string = add_decoded};
    if (json_type_of(value) != JSON_STRING)
        return false;
    if (!has_escapes(value)) {
        buffer_add(out, json_inside(value));
        return true;
    }
    if (has_lone_surrogate(value))
        return false;
    yajl_handle parser = memory_checked(yajl_alloc(&callbacks, NULL, out));
    yajl_status status = yajl_parse(parser, (const unsigned char *)value.data, value.length);
    yajl_free(parser);
    return status == yajl_status_ok;
}

bool json_to_number(slice value, double *number)
{
    char text[MAX_NUMBER_LENGTH + 1];
    if (json_type_of(value) != JSON_NUMBER || value.length >= sizeof text)
        return false;
    memcpy(text, value.data, value.length);
    text[value.length] = '\0';
    *number = strtod(text, NULL);
    return true;
}

bool json_to_integer(slice value, int64_t *number)
{
    if (slice_to_integer(value, number))
        return true;
    /* The bounds are strict here, because 2^53 + 1 rounds to 2^53 as a double. */
    double real, bound = (double)MAX_EXACT_INTEGER;
    if (!json_to_number(value, &real) || real <= -bound || real >= bound)
        return false;
    *number = (int64_t)real;
    return (double)*number == real;
}

bool json_to_key(slice value, buffer *out)
{
    int64_t whole;
    if (json_type_of(value) != JSON_NUMBER)
        return json_to_bytes(value, out);
    if (json_to_integer(value, &whole))
        buffer_add_integer(out, whole);
    else
        buffer_add(out, value);
    return true;
}

bool json_to_time(slice value, int64_t *ms)
{
    double real, bound = (double)MAX_EXACT_INTEGER;
    if (json_to_integer(value, ms))
        return true;
    if (!json_to_number(value, &real) || real <= -bound || real >= bound)
        return false;
    *ms = (int64_t)(real < 0 ? real - 0.5 : real + 0.5);
    return true;
}

bool json_to_boolean(slice value, bool *flag)
{
    if (json_type_of(value) != JSON_BOOLEAN)
        return false;
    *flag = value.data[0] == 't';
    return true;
}
