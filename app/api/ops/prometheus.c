#include "api/ops/prometheus.h"

void prometheus_describe(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP tidings_%s %s\n# TYPE tidings_%s %s\n", name, help, name, type);
}

void prometheus_add_histogram(buffer *out, const char *name, const char *labels, histogram values)
{
    unsigned long long count = 0;
    for (size_t i = 0; i < values.bounds; i++)
        buffer_printf(out, "tidings_%s_bucket{%s,le=\"%g\"} %llu\n", name, labels,
                      (double)values.bounds_us[i] / 1e6, count += values.counts[i]);
    count += values.counts[values.bounds];
    buffer_printf(out, "tidings_%s_bucket{%s,le=\"+Inf\"} %llu\n", name, labels, count);
    buffer_printf(out, "tidings_%s_sum{%s} %.6f\n", name, labels, values.sum_us / 1e6);
    buffer_printf(out, "tidings_%s_count{%s} %llu\n", name, labels, count);
}
