/* The fields of an item or of a request's options, checked, with errors that say where they are. */
#pragma once

#include "http/request.h"

enum { MAX_FIELDS = 9 };

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)
#define MAX_DELAY_MS (365 * DAY_MS)

typedef struct {
    const char *place; /* such as "item 3" */
    const char *const *names;
    slice values[MAX_FIELDS]; /* JSON, or absent */
    fault *why;
} fields;

/* `names` has at most MAX_FIELDS entries, and the functions below take an index into it. */
bool fields_read(fields *, slice object, const char *const *names, size_t count, const char *place,
                 fault *why);

/* The same for the request's body, which may be empty. The values last as long as the request. */
bool fields_read_body(fields *, request *, const char *const *names, size_t count, fault *why);

/* An option that is null counts as absent, since many encoders write one so. */
bool field_is_given(const fields *, size_t field);

/* These leave `value` as it is when the field is not given. */
bool field_integer(const fields *, size_t field, int64_t low, int64_t high, int64_t *value);
bool field_boolean(const fields *, size_t field, bool *value);

/* The elements of an array of at most MAX_BATCH strings, for json_next_element; none if the field
 * is not given. */
bool field_strings(const fields *, size_t field, slice *elements, size_t *count);

/* Appends the bytes that `string`, the field or one of its elements, stands for. */
bool field_text(const fields *, size_t field, slice string, buffer *out);
bool field_base64(const fields *, size_t field, slice string, buffer *out);

bool check_key_size(size_t size, const char *place, fault *why);

/* The key that the query gives as `key` or `keyBase64`. */
bool query_key(request *, slice *key, fault *why);

/* The query's `prefix`, empty if there is none. */
bool query_prefix(const request *, slice *prefix, fault *why);
