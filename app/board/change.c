#include "board/change.h"

#include "base/memory.h"
#include "config/limits.h"
#include "json/walk.h"

#include <stdio.h>

bool check_value_size(slice json, const char *what, size_t index, fault *why)
{
    return json.length <= MAX_VALUE_BYTES ||
           FAIL(why, FAULT_TOO_LARGE, "%s %zu of the batch has %zu bytes; the limit is %d KiB",
                what, index + 1, json.length, MAX_VALUE_BYTES / KIB);
}

bool change_read(state_change *self, slice object, size_t index, fault *why)
{
    static const char *const names[] = {"key", "value"};
    slice fields[COUNT_OF(names)];
    char place[32];
    snprintf(place, sizeof place, "object %zu", index + 1);
    if (!json_fields(object, names, COUNT_OF(names), fields, place, why))
        return false;
    self->quoted_key = fields[0];
    self->value = fields[1];
    self->key.length = 0;
    if (!json_to_bytes(self->quoted_key, &self->key) || !self->key.length)
        return FAIL(why, FAULT_INVALID_ARGUMENT,
                    "%s needs a key: a string of whole characters, not empty", place);
    if (self->key.length > MAX_KEY_BYTES)
        return FAIL(why, FAULT_TOO_LARGE, "the key of %s is longer than %d KiB", place,
                    MAX_KEY_BYTES / KIB);
    if (!self->value.data)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "%s needs a value; null deletes the key", place);
    return check_value_size(self->value, "value", index, why);
}
