#include "http/traffic.h"

#include "report/counters.h"

#include <stdatomic.h>

const int64_t latency_bounds_us[LATENCY_BUCKETS - 1] = {
    500, 1000, 2500, 5000, 10000, 25000, 100000, 250000, 1000000, 5000000, 30000000, 60000000};

static route_traffic *rows;

route_traffic *traffic_share(void)
{
    rows = shared_memory(TRAFFIC_ROUTES * sizeof *rows);
    return rows;
}

const route_traffic *traffic_rows(void)
{
    return rows;
}

void traffic_record(size_t route, int status, int64_t elapsed_us)
{
    if (!rows)
        return;
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && elapsed_us > latency_bounds_us[bucket])
        bucket++;
    latencies *cell = &rows[route].by_status[status_index(status)];
    atomic_fetch_add_explicit(&cell->buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&cell->total_us, (uint64_t)elapsed_us, memory_order_relaxed);
}
