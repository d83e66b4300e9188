/* The whole pool's figures, in Prometheus's text format. Every label's values come from a table in
 * this program, so none can grow without bound. */
#include "api/ops/handlers.h"
#include "base/version.h"
#include "http/reply.h"
#include "http/traffic.h"
#include "report/counters.h"
#include "report/gauges.h"

/* A row without help continues the metric above it. */
static const struct {
    const char *name, *labels, *help;
} counter_rows[COUNTER_KINDS] = {
    [COUNT_EVENTS_APPENDED] = {"events_appended_total", "", "Events stored on boards."},
    [COUNT_EVENTS_DELIVERED] = {"events_delivered_total", "", "Events sent to readers."},
    [COUNT_RELOADS_EXPIRED] = {"reloads_total", "{reason=\"expired\"}", "Readers told to reload."},
    [COUNT_RELOADS_AHEAD] = {"reloads_total", "{reason=\"ahead\"}", NULL},
    [COUNT_RELOADS_RESET] = {"reloads_total", "{reason=\"reset\"}", NULL},
    [COUNT_REDIS_CALLS] = {"redis_calls_total", "", "Calls made to Redis."},
    [COUNT_REDIS_ERRORS] = {"redis_errors_total", "", "Calls to Redis that failed."},
    [COUNT_REDIS_RECONNECTS] = {"redis_reconnects_total", "", "Connections to Redis made again."},
    [COUNT_WORKER_RESTARTS] = {"worker_restarts_total", "", "Workers replaced after they died."},
    [COUNT_ITEMS_PUT] = {"queue_items_total", "{operation=\"put\"}", "Queue traffic, in items."},
    [COUNT_ITEMS_CLAIMED] = {"queue_items_total", "{operation=\"claim\"}", NULL},
    [COUNT_ITEMS_TAKEN] = {"queue_items_total", "{operation=\"take\"}", NULL},
    [COUNT_ITEMS_ACKED] = {"queue_items_total", "{operation=\"ack\"}", NULL},
    [COUNT_ITEMS_RETRIED] = {"queue_items_total", "{operation=\"retry\"}", NULL},
    [COUNT_ITEMS_REDRIVEN] = {"queue_items_total", "{operation=\"redrive\"}", NULL},
    [COUNT_ITEMS_DELETED] = {"queue_items_total", "{operation=\"delete\"}", NULL},
};

static const struct {
    const char *name, *help;
} gauge_rows[GAUGE_KINDS] = {
    [GAUGE_ACCEPTING] = {"workers", "Workers that accept connections."},
    [GAUGE_CONNECTIONS] = {"connections", "Open connections from the web server."},
    [GAUGE_HELD] = {"held_requests", "Held polls, streams and waiting claims."},
};

static void describe(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP tidings_%s %s\n# TYPE tidings_%s %s\n", name, help, name, type);
}

static void add_counters_and_gauges(buffer *out)
{
    for (counter each = 0; each < COUNTER_KINDS; each++) {
        if (counter_rows[each].help)
            describe(out, counter_rows[each].name, "counter", counter_rows[each].help);
        buffer_printf(out, "tidings_%s%s %llu\n", counter_rows[each].name,
                      counter_rows[each].labels, (unsigned long long)counter_value(each));
    }
    for (gauge each = 0; each < GAUGE_KINDS; each++) {
        describe(out, gauge_rows[each].name, "gauge", gauge_rows[each].help);
        buffer_printf(out, "tidings_%s %lld\n", gauge_rows[each].name,
                      (long long)gauge_total(each));
    }
    describe(out, "build_info", "gauge", "The version that is serving.");
    buffer_add_text(out, "tidings_build_info{version=\"" TIDINGS_VERSION "\"} 1\n");
}

static void add_histogram(buffer *out, const char *labels, const uint64_t *cumulative,
                          uint64_t total_us)
{
    static const char name[] = "tidings_request_duration_seconds";
    unsigned long long count = cumulative[LATENCY_BUCKETS - 1];
    for (size_t i = 0; i < LATENCY_BUCKETS - 1; i++)
        buffer_printf(out, "%s_bucket{%s,le=\"%g\"} %llu\n", name, labels,
                      (double)latency_bounds_us[i] / 1e6, (unsigned long long)cumulative[i]);
    buffer_printf(out, "%s_bucket{%s,le=\"+Inf\"} %llu\n", name, labels, count);
    buffer_printf(out, "%s_sum{%s} %.6f\n", name, labels, (double)total_us / 1e6);
    buffer_printf(out, "%s_count{%s} %llu\n", name, labels, count);
}

/* Workers count on meanwhile, so each bucket is read once, for both metrics. */
static void add_series(buffer *counts, buffer *durations, const route_traffic *route, size_t status)
{
    const latencies *cell = &route->by_status[status];
    uint64_t cumulative[LATENCY_BUCKETS], count = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        cumulative[i] = count += cell->buckets[i];
    if (!count)
        return;
    char labels[128];
    snprintf(labels, sizeof labels, "method=\"%s\",route=\"%s\",status=\"%d\"", route->method,
             route->path, http_statuses[status].code);
    buffer_printf(counts, "tidings_requests_total{%s} %llu\n", labels, (unsigned long long)count);
    add_histogram(durations, labels, cumulative, cell->total_us);
}

static void add_traffic(buffer *out)
{
    buffer durations = {0};
    describe(out, "requests_total", "counter", "Requests that have ended.");
    describe(&durations, "request_duration_seconds", "histogram",
             "From a request's arrival to its end, with any wait that it asked for.");
    const route_traffic *rows = traffic_rows();
    for (size_t route = 0; route < TRAFFIC_ROUTES && rows[route].path; route++)
        for (size_t status = 0; status < STATUS_KINDS; status++)
            add_series(out, &durations, &rows[route], status);
    buffer_add(out, buffer_slice(&durations));
    buffer_free(&durations);
}

void ops_metrics(request *req)
{
    buffer text = {0};
    add_traffic(&text);
    add_counters_and_gauges(&text);
    reply_text(req, 200, "text/plain; version=0.0.4; charset=utf-8", buffer_slice(&text));
    buffer_free(&text);
}
