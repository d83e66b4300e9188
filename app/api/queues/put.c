/* Putting items: a batch from the body, or one value with its fields in the query. */
#include "api/queues/fields.h"
#include "api/queues/handlers.h"
#include "base/memory.h"
#include "config/limits.h"
#include "http/problem.h"
#include "http/query.h"
#include "queue/store.h"
#include "json/input.h"

enum { TOP_PRIORITY = 9, NOT_GIVEN = -1, DEADLINE_IN_DELAYS = 10 };

typedef struct {
    bool is_bytes;
    bool if_absent;
    int64_t priority;
    int64_t delay_ms;
    int64_t max_delay_ms;
    int64_t version;
} put_options;

typedef struct {
    slice key;
    slice value;
    put_options options;
} put_item;

static const put_options DEFAULTS = {.max_delay_ms = NOT_GIVEN, .version = NOT_GIVEN};

static bool same_options(const put_options *a, const put_options *b)
{
    return a->is_bytes == b->is_bytes && a->if_absent == b->if_absent &&
           a->priority == b->priority && a->delay_ms == b->delay_ms &&
           a->max_delay_ms == b->max_delay_ms && a->version == b->version;
}

static void write_options(buffer *out, const put_options *options)
{
    int64_t max_delay_ms = options->max_delay_ms == NOT_GIVEN
                               ? DEADLINE_IN_DELAYS * options->delay_ms
                               : options->max_delay_ms;
    buffer_printf(out, "%d %d %lld %lld %lld %lld;", options->is_bytes, options->if_absent,
                  (long long)options->priority, (long long)options->delay_ms,
                  (long long)max_delay_ms, (long long)options->version);
}

/* Options that the whole batch shares go once, which lets the script take its shortcut. */
static void add_options(redis_call *call, const put_item *items, size_t count)
{
    size_t alike = 1;
    while (alike < count && same_options(&items[0].options, &items[alike].options))
        alike++;
    buffer text = {0};
    for (size_t i = 0; i < (alike == count ? 1 : count); i++)
        write_options(&text, &items[i].options);
    redis_add_bytes(call, buffer_slice(&text));
    buffer_free(&text);
}

static void on_put(void *context, const redis_value *results, const fault *why)
{
    request *req = context;
    if (why)
        reply_fault(req, why);
    else if (slice_is(redis_bytes(results), "full"))
        reply_problem(req, FAULT_FULL,
                      "this would take queue %.*s past %lld keys (--max-queue-items)",
                      SLICE_ARGS(req->name), (long long)req->services->settings->max_queue_items);
    else
        counter_add(COUNT_ITEMS_PUT, queue_reply_results(req, results));
}

static void send_items(request *req, const put_item *items, size_t count)
{
    redis_call *call = queue_begin(req, &queue_put_script);
    redis_add_integer(call, req->services->settings->max_queue_items);
    add_options(call, items, count);
    for (size_t i = 0; i < count; i++)
        redis_add_bytes(call, items[i].key);
    for (size_t i = 0; i < count; i++)
        redis_add_bytes(call, items[i].value);
    redis_send(call, on_put, req);
}

static bool check_value_size(slice value, const char *place, fault *why)
{
    return value.length <= MAX_VALUE_BYTES ||
           FAIL(why, FAULT_TOO_LARGE, "%s has a value of %zu bytes; the limit is %d", place,
                value.length, MAX_VALUE_BYTES);
}

enum { KEY, VALUE, KEY_BASE64, VALUE_BASE64, DELAY, MAX_DELAY, PRIORITY, VERSION, IF_ABSENT };

static const char *const ITEM_FIELDS[] = {
    "key",        "value",    "keyBase64", "valueBase64", "delayMs",
    "maxDelayMs", "priority", "version",   "ifAbsent",
};

static bool read_key(const fields *item, buffer *key)
{
    bool is_text = field_is_given(item, KEY);
    if (is_text == field_is_given(item, KEY_BASE64))
        return FAIL(item->why, FAULT_INVALID_ARGUMENT, "%s needs either key or keyBase64",
                    item->place);
    return (is_text ? field_text(item, KEY, item->values[KEY], key)
                    : field_base64(item, KEY_BASE64, item->values[KEY_BASE64], key)) &&
           check_key_size(key->length, item->place, item->why);
}

static bool read_bytes(const fields *item, buffer *value)
{
    if (field_is_given(item, VALUE))
        return FAIL(item->why, FAULT_INVALID_ARGUMENT, "%s has both value and valueBase64",
                    item->place);
    return field_base64(item, VALUE_BASE64, item->values[VALUE_BASE64], value);
}

static bool read_options(const fields *item, put_options *options)
{
    *options = DEFAULTS;
    options->is_bytes = field_is_given(item, VALUE_BASE64);
    return field_integer(item, DELAY, 0, MAX_DELAY_MS, &options->delay_ms) &&
           field_integer(item, MAX_DELAY, 0, MAX_DELAY_MS, &options->max_delay_ms) &&
           field_integer(item, PRIORITY, 0, TOP_PRIORITY, &options->priority) &&
           field_integer(item, VERSION, 0, MAX_EXACT_INTEGER, &options->version) &&
           field_boolean(item, IF_ABSENT, &options->if_absent);
}

/* Moves what was decoded into the request's memory, and leaves `scratch` empty. */
static slice keep(request *req, buffer *scratch)
{
    slice kept = request_keep(req, buffer_slice(scratch));
    buffer_clear(scratch);
    return kept;
}

static bool read_item(request *req, const fields *given, put_item *item, buffer *scratch)
{
    if (!read_options(given, &item->options) || !read_key(given, scratch))
        return false;
    item->key = keep(req, scratch);
    item->value = given->values[VALUE].data ? given->values[VALUE] : SLICE("null");
    if (item->options.is_bytes) {
        if (!read_bytes(given, scratch))
            return false;
        item->value = keep(req, scratch);
    }
    return check_value_size(item->value, given->place, given->why);
}

static bool put_batch(request *req, const json_batch *batch, fault *why)
{
    put_item *items = request_allocate(req, batch->count * sizeof *items);
    buffer scratch = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < batch->count; i++) {
        char place[32];
        fields given;
        snprintf(place, sizeof place, "item %zu", i + 1);
        valid = fields_read(&given, batch->objects[i], ITEM_FIELDS, COUNT_OF(ITEM_FIELDS), place,
                            why) &&
                read_item(req, &given, &items[i], &scratch);
    }
    buffer_free(&scratch);
    if (valid)
        send_items(req, items, batch->count);
    return valid;
}

void queue_put_batch(request *req)
{
    json_batch batch;
    fault why;
    if (!json_batch_read(&batch, req->body, &why) || !put_batch(req, &batch, &why))
        reply_fault(req, &why);
    json_batch_free(&batch);
}

static bool read_query_options(const request *req, put_options *options, fault *why)
{
    slice content_type = req->params[PARAM_CONTENT_TYPE];
    *options = DEFAULTS;
    options->is_bytes = slice_equal_ignoring_case(slice_trim(slice_split(&content_type, ';')),
                                                  SLICE("application/octet-stream"));
    return query_integer(req, "delayMs", 0, MAX_DELAY_MS, &options->delay_ms, why) &&
           query_integer(req, "maxDelayMs", 0, MAX_DELAY_MS, &options->max_delay_ms, why) &&
           query_integer(req, "priority", 0, TOP_PRIORITY, &options->priority, why) &&
           query_integer(req, "version", 0, MAX_EXACT_INTEGER, &options->version, why) &&
           query_boolean(req, "ifAbsent", &options->if_absent, why);
}

static bool read_body_value(const request *req, put_item *item, buffer *json, fault *why)
{
    if (item->options.is_bytes)
        item->value = req->body.data ? req->body : SLICE("");
    else if (json_is_blank(req->body))
        item->value = SLICE("null");
    else if (json_value_read(json, req->body, why))
        item->value = buffer_slice(json);
    else
        return false;
    return check_value_size(item->value, "the body", why);
}

void queue_put_one(request *req)
{
    put_item item;
    buffer json = {0};
    fault why;
    if (query_key(req, &item.key, &why) && read_query_options(req, &item.options, &why) &&
        read_body_value(req, &item, &json, &why))
        send_items(req, &item, 1);
    else
        reply_fault(req, &why);
    buffer_free(&json);
}
