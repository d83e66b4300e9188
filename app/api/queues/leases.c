#include "api/queues/leases.h"

#include "config/limits.h"
#include "json/walk.h"

static void free_leases(void *leases)
{
    lease_list_free(leases);
}

static bool add_lease(request *req, slice json, lease_list *leases)
{
    static buffer text;
    if (json_type_of(json) != JSON_STRING)
        return false;
    if (!leases->count)
        request_on_end(req, free_leases, leases);
    buffer_clear(&text);
    lease_list_add_text(leases, json_to_bytes(json, &text) ? buffer_slice(&text) : SLICE(""));
    return true;
}

bool field_lease(const fields *body, size_t field, lease_list *leases)
{
    return add_lease(body->request, body->values[field], leases) ||
           FAIL(body->why, FAULT_INVALID_ARGUMENT, "%s needs %s, a string", body->place,
                body->names[field]);
}

bool field_leases(const fields *body, size_t field, lease_list *leases)
{
    slice elements, string;
    size_t count;
    if (!field_array(body, field, &elements, &count))
        return false;
    while (json_next_element(&elements, &string))
        if (!add_lease(body->request, string, leases))
            return FAIL(body->why, FAULT_INVALID_ARGUMENT,
                        "element %zu of %s must be a string, not %.*s", leases->count + 1,
                        body->names[field], SLICE_BRIEF(string));
    return true;
}

static bool read_outputs(const fields *body, size_t field, queue_work *work)
{
    slice elements;
    size_t count;
    if (!field_array(body, field, &elements, &count))
        return false;
    if (count != work->acks.count)
        return FAIL(body->why, FAULT_INVALID_ARGUMENT,
                    "outputs must have one element for each lease: %zu, not %zu", work->acks.count,
                    count);
    slice *outputs = request_allocate(body->request, count * sizeof *outputs);
    work->outputs = outputs;
    for (size_t i = 0; i < count; i++) {
        json_next_element(&elements, &outputs[i]);
        if (outputs[i].length > MAX_VALUE_BYTES)
            return FAIL(body->why, FAULT_TOO_LARGE, "output %zu has %zu bytes; the limit is %d",
                        i + 1, outputs[i].length, MAX_VALUE_BYTES);
    }
    return true;
}

bool field_acks(const fields *body, size_t leases_field, size_t outputs_field, queue_work *work)
{
    return field_leases(body, leases_field, &work->acks) &&
           (!field_is_given(body, outputs_field) || read_outputs(body, outputs_field, work));
}
