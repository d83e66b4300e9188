#include "queue/settings.h"

#include "base/invariant.h"
#include "queue/answer.h"
#include "queue/script.h"
#include "json/walk.h"

extern const redis_script queue_get_settings_script, queue_set_settings_script;

/* As they are stored, and as scripts know them. */
static const char *const NAMES[SETTING_KINDS] = {
    [SETTING_PAUSED] = "paused",
    [SETTING_RATE_MAX] = "rateMax",
    [SETTING_RATE_PER_MS] = "ratePerMs",
    [SETTING_MAX_LEASED] = "maxLeased",
    [SETTING_MAX_ATTEMPTS] = "maxAttempts",
    [SETTING_KEEP_BACKOFF] = "keepBackoff",
    [SETTING_GROUP_RATE_MAX] = "groupRateMax",
    [SETTING_GROUP_RATE_PER_MS] = "groupRatePerMs",
    [SETTING_GROUP_MAX_LEASED] = "groupMaxLeased",
    [SETTING_BACKOFF_FIRST_MS] = "backoffFirstMs",
    [SETTING_BACKOFF_MAX_MS] = "backoffMaxMs",
    [SETTING_TIMEOUT_MS] = "timeoutMs",
    [SETTING_HISTORY] = "history",
    [SETTING_NO_HISTORY] = "noHistory",
};

static bool read_values(queue_call *call, const redis_value *answer, fault *why)
{
    int64_t *values = ((queue_settings *)call)->values;
    (void)why;
    for (size_t i = 0; i < SETTING_KINDS; i++)
        if (!slice_to_integer(json_member(redis_bytes(answer), NAMES[i]), &values[i]))
            values[i] = 0;
    return true;
}

static redis_call *build_reading(redis *store, gate_ticket *first, size_t allowance)
{
    return script_begin(store, &queue_get_settings_script, first, allowance);
}

void queue_start_reading_settings(queue_settings *self)
{
    static const gate_kind kind = {"get settings", GATE_SHARED, build_reading, script_answer};
    script_enter(&self->call, (gate_order){.kind = &kind}, read_values);
}

static redis_call *build_change(redis *store, gate_ticket *first, size_t allowance)
{
    redis_call *call = script_begin(store, &queue_set_settings_script, first, allowance);
    const int64_t *values = ((queue_settings *)first)->values;
    for (size_t i = 0; i < SETTING_KINDS; i++) {
        if (values[i] != NOT_GIVEN) {
            redis_add_bytes(call, slice_of(NAMES[i]));
            redis_add_integer(call, values[i]);
        }
    }
    return call;
}

void queue_start_changing_settings(queue_settings *self)
{
    static const gate_kind kind = {"change settings", GATE_ALONE, build_change, script_answer};
    INVARIANT((self->values[SETTING_RATE_MAX] > 0) == (self->values[SETTING_RATE_PER_MS] > 0));
    script_enter(&self->call, (gate_order){.kind = &kind}, read_values);
}
