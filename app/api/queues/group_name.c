#include "api/queues/group_name.h"

#include "http/query.h"
#include "queue/queue.h"
#include "json/walk.h"

#include <ctype.h>

/* In UTF-8, the controls U+0080 to U+009F are 0xC2 and a byte below 0xA0. */
static bool has_control(slice text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t i = 0; i < text.length; i++)
        if (iscntrl(bytes[i]) || (i && bytes[i - 1] == 0xC2 && bytes[i] < 0xA0))
            return true;
    return false;
}

static bool check_group(slice name, const char *place, fault *why)
{
    if (!name.length || name.length > MAX_GROUP_BYTES)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "group in %s must have 1 to %d bytes, not %zu",
                    place, MAX_GROUP_BYTES, name.length);
    return (slice_is_utf8(name) && !has_control(name)) ||
           FAIL(why, FAULT_INVALID_ARGUMENT,
                "group in %s must be UTF-8 text without control characters", place);
}

bool field_group(const fields *self, size_t field, slice *group)
{
    if (!field_is_given(self, field))
        return true;
    buffer bytes = {0};
    bool valid = json_to_key(self->values[field], &bytes);
    *group = request_keep(self->request, buffer_slice(&bytes));
    buffer_free(&bytes);
    return valid ? check_group(*group, self->place, self->why)
                 : FAIL(self->why, FAULT_INVALID_ARGUMENT,
                        "group in %s must be text or a number, not %.*s", self->place,
                        SLICE_BRIEF(self->values[field]));
}

bool query_group(const request *req, slice *group, fault *why)
{
    slice name = query_text(req, "group");
    if (name.data)
        *group = name;
    return !name.data || check_group(name, "the query", why);
}

bool choose_group(slice *group, bool is_ungrouped, fault *why)
{
    if (is_ungrouped && group->data)
        return FAIL(why, FAULT_INVALID_ARGUMENT, "give either group or ungrouped, not both");
    *group = is_ungrouped ? SLICE("") : *group;
    return true;
}
