/* Looks inside JSON that json_input has already checked and stripped. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} json_type;

json_type json_type_of(slice value);

/* The length, with both quotes, of the string that starts `text`; 0 if it does not end. */
size_t json_string_length(slice text);

/* The contents of an array or object, to step through with the next two functions. */
slice json_inside(slice container);
bool json_next_element(slice *rest, slice *value);
bool json_next_member(slice *rest, slice *quoted_name, slice *value);

/* Sets values[i] to the member named names[i], or to absent. Fails on a value that is no object
 * and on a member that is unknown or repeated; `place`, such as "item 3", starts the detail. */
bool json_fields(slice object, const char *const *names, size_t count, slice *values,
                 const char *place, fault *why);

/* The member of that name, the last if it is repeated, or absent. */
slice json_member(slice object, const char *name);

/* Whether `value` is a string that stands for `text`; and whether it is that or an array with it.
 */
bool json_string_is(slice value, slice text);
bool json_lists(slice value, slice text);

/* Appends the bytes that a string stands for. Fails on other types and on a lone surrogate. */
bool json_to_bytes(slice value, buffer *out);

/* As json_to_bytes, but a number stands for its digits: 42, 42.0 and "42" are one key. */
bool json_to_key(slice value, buffer *out);

/* A number of milliseconds, rounded to a whole one within ±MAX_EXACT_INTEGER. */
bool json_to_time(slice value, int64_t *ms);

/* A whole number within ±MAX_EXACT_INTEGER. As some encoders write them, 5.0 and 5e3 count. */
bool json_to_integer(slice value, int64_t *number);
bool json_to_number(slice value, double *number);
bool json_to_boolean(slice value, bool *flag);
