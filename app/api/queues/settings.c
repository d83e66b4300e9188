/* A queue's settings. In a change, null restores a default and what is left out stays. */
#include "queue/settings.h"
#include "api/queues/fields.h"
#include "api/queues/handlers.h"
#include "api/queues/operation.h"
#include "base/memory.h"

enum { MOST_IN_RATE = 1000000, MOST_LEASED = 1000000000 };
enum { DEFAULT_HISTORY = 1000, LONGEST_HISTORY = 100000 };

enum { PAUSED, RATE, MAX_LEASED, ATTEMPTS, KEEP_BACKOFF, PER_GROUP, BACKOFF, TIMEOUT, HISTORY };
static const char *const NAMES[] = {"paused",      "rate",        "maxLeased",
                                    "maxAttempts", "keepBackoff", "perGroup",
                                    "backoff",     "timeoutMs",   "history"};

enum { GROUP_RATE, GROUP_MAX_LEASED };
static const char *const GROUP_NAMES[] = {"rate", "maxLeased"};

enum { FIRST_MS, MAX_MS };
static const char *const BACKOFF_NAMES[] = {"firstMs", "maxMs"};

enum { RATE_MAX, RATE_PER_MS };
static const char *const RATE_NAMES[] = {"max", "perMs"};

static void write_limit(json_writer *json, const char *name, int64_t value)
{
    if (value)
        json_put_integer(json, name, value);
    else
        json_put_null(json, name);
}

static void write_rate(json_writer *json, int64_t max, int64_t per_ms)
{
    if (!max) {
        json_put_null(json, NAMES[RATE]);
        return;
    }
    json_open_object(json, NAMES[RATE]);
    json_put_integer(json, RATE_NAMES[RATE_MAX], max);
    json_put_integer(json, RATE_NAMES[RATE_PER_MS], per_ms);
    json_close_object(json);
}

static void write_per_group(json_writer *json, const int64_t *values)
{
    if (!values[SETTING_GROUP_MAX_LEASED] && !values[SETTING_GROUP_RATE_MAX]) {
        json_put_null(json, NAMES[PER_GROUP]);
        return;
    }
    json_open_object(json, NAMES[PER_GROUP]);
    write_limit(json, NAMES[MAX_LEASED], values[SETTING_GROUP_MAX_LEASED]);
    write_rate(json, values[SETTING_GROUP_RATE_MAX], values[SETTING_GROUP_RATE_PER_MS]);
    json_close_object(json);
}

static void write_backoff(json_writer *json, int64_t first_ms, int64_t max_ms)
{
    if (!first_ms && !max_ms) {
        json_put_null(json, NAMES[BACKOFF]);
        return;
    }
    json_open_object(json, NAMES[BACKOFF]);
    write_limit(json, BACKOFF_NAMES[FIRST_MS], first_ms);
    write_limit(json, BACKOFF_NAMES[MAX_MS], max_ms);
    json_close_object(json);
}

static void on_settings(void *operation)
{
    const int64_t *values = ((queue_settings *)operation)->values;
    request *req = operation_request(operation);
    json_writer *json = reply_json(req, 200);
    json_put_boolean(json, NAMES[PAUSED], values[SETTING_PAUSED]);
    write_rate(json, values[SETTING_RATE_MAX], values[SETTING_RATE_PER_MS]);
    write_limit(json, NAMES[MAX_LEASED], values[SETTING_MAX_LEASED]);
    write_limit(json, NAMES[ATTEMPTS], values[SETTING_MAX_ATTEMPTS]);
    json_put_boolean(json, NAMES[KEEP_BACKOFF], values[SETTING_KEEP_BACKOFF]);
    write_per_group(json, values);
    write_backoff(json, values[SETTING_BACKOFF_FIRST_MS], values[SETTING_BACKOFF_MAX_MS]);
    write_limit(json, NAMES[TIMEOUT], values[SETTING_TIMEOUT_MS]);
    int64_t history = values[SETTING_HISTORY] ? values[SETTING_HISTORY] : DEFAULT_HISTORY;
    json_put_integer(json, NAMES[HISTORY], values[SETTING_NO_HISTORY] ? 0 : history);
    reply_send(req);
}

void queues_get_settings(request *req)
{
    queue_start_reading_settings(operation_new(req, sizeof(queue_settings), on_settings));
}

static bool read_limit(const fields *body, size_t field, int64_t high, int64_t *value)
{
    *value = body->values[field].data ? 0 : NOT_GIVEN;
    return field_integer(body, field, 1, high, value);
}

static bool read_span(const fields *body, size_t field, int64_t high, int64_t *ms)
{
    *ms = body->values[field].data ? 0 : NOT_GIVEN;
    return field_time(body, field, 1, high, ms);
}

static bool read_switch(const fields *body, size_t field, int64_t *value)
{
    bool is_on = false, valid = field_boolean(body, field, &is_on);
    *value = body->values[field].data ? is_on : NOT_GIVEN;
    return valid;
}

static bool read_rate(const fields *body, size_t field, const char *place, int64_t *max,
                      int64_t *per_ms)
{
    *max = *per_ms = body->values[field].data ? 0 : NOT_GIVEN;
    if (!field_is_given(body, field))
        return true;
    fields rate;
    return fields_read(&rate, body->request, body->values[field], RATE_NAMES, COUNT_OF(RATE_NAMES),
                       place, body->why) &&
           field_integer(&rate, RATE_MAX, 1, MOST_IN_RATE, max) &&
           field_time(&rate, RATE_PER_MS, 1, MAX_DELAY_MS, per_ms) &&
           ((*max && *per_ms) ||
            FAIL(body->why, FAULT_INVALID_ARGUMENT, "%s needs both max and perMs", place));
}

/* A setting whose parts can be changed one by one. Null for the whole is null for each. */
static bool read_parts(fields *parts, const fields *body, size_t field, const char *const *names,
                       size_t count)
{
    bool is_given = field_is_given(body, field);
    if (!fields_read(parts, body->request, is_given ? body->values[field] : SLICE("{}"), names,
                     count, NAMES[field], body->why))
        return false;
    for (size_t i = 0; i < count && !is_given; i++)
        parts->values[i] = body->values[field];
    return true;
}

static bool read_per_group(const fields *body, int64_t *values)
{
    fields limits;
    return read_parts(&limits, body, PER_GROUP, GROUP_NAMES, COUNT_OF(GROUP_NAMES)) &&
           read_rate(&limits, GROUP_RATE, "perGroup.rate", &values[SETTING_GROUP_RATE_MAX],
                     &values[SETTING_GROUP_RATE_PER_MS]) &&
           read_limit(&limits, GROUP_MAX_LEASED, MOST_LEASED, &values[SETTING_GROUP_MAX_LEASED]);
}

static bool read_backoff(const fields *body, int64_t *first_ms, int64_t *max_ms)
{
    fields parts;
    return read_parts(&parts, body, BACKOFF, BACKOFF_NAMES, COUNT_OF(BACKOFF_NAMES)) &&
           read_span(&parts, FIRST_MS, MAX_DELAY_MS, first_ms) &&
           read_span(&parts, MAX_MS, MAX_DELAY_MS, max_ms) &&
           (*max_ms <= 0 || *max_ms >= *first_ms ||
            FAIL(body->why, FAULT_INVALID_ARGUMENT, "maxMs in backoff is less than its firstMs"));
}

static bool read_history(const fields *body, int64_t *values)
{
    int64_t kept = DEFAULT_HISTORY;
    bool is_changed = body->values[HISTORY].data,
         valid = field_integer(body, HISTORY, 0, LONGEST_HISTORY, &kept);
    values[SETTING_HISTORY] = !is_changed ? NOT_GIVEN : kept == DEFAULT_HISTORY ? 0 : kept;
    values[SETTING_NO_HISTORY] = !is_changed ? NOT_GIVEN : !kept;
    return valid;
}

void queues_change_settings(request *req)
{
    queue_settings *self = operation_new(req, sizeof *self, on_settings);
    int64_t *values = self->values;
    fields body;
    fault why;
    if (fields_read_body(&body, req, NAMES, COUNT_OF(NAMES), &why) &&
        read_switch(&body, PAUSED, &values[SETTING_PAUSED]) &&
        read_rate(&body, RATE, "rate", &values[SETTING_RATE_MAX], &values[SETTING_RATE_PER_MS]) &&
        read_limit(&body, MAX_LEASED, MOST_LEASED, &values[SETTING_MAX_LEASED]) &&
        read_limit(&body, ATTEMPTS, MAX_ATTEMPTS, &values[SETTING_MAX_ATTEMPTS]) &&
        read_switch(&body, KEEP_BACKOFF, &values[SETTING_KEEP_BACKOFF]) &&
        read_per_group(&body, values) &&
        read_backoff(&body, &values[SETTING_BACKOFF_FIRST_MS], &values[SETTING_BACKOFF_MAX_MS]) &&
        read_span(&body, TIMEOUT, MAX_LEASE_MS, &values[SETTING_TIMEOUT_MS]) &&
        read_history(&body, values))
        queue_start_changing_settings(self);
    else
        reply_fault(req, &why);
}
