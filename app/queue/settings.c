#include "queue/settings.h"

#include "base/invariant.h"
#include "queue/script.h"

extern const redis_script queue_get_settings_script, queue_set_settings_script;

static bool read_values(queue_call *call, const redis_value *answer, fault *why)
{
    (void)why;
    for (size_t i = 0; i < SETTING_KINDS; i++)
        ((queue_settings *)call)->values[i] = redis_integer(redis_item(answer, i));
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
    for (size_t i = 0; i < SETTING_KINDS; i++)
        redis_add_integer(call, ((queue_settings *)first)->values[i]);
    return call;
}

void queue_start_changing_settings(queue_settings *self)
{
    static const gate_kind kind = {"change settings", GATE_ALONE, build_change, script_answer};
    INVARIANT((self->values[SETTING_RATE_MAX] > 0) == (self->values[SETTING_RATE_PER_MS] > 0));
    script_enter(&self->call, (gate_order){.kind = &kind}, read_values);
}
