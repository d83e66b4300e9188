/* How many requests the pool answered, and how fast, by route and status. */
#pragma once

#include "http/status.h"

#include <stdint.h>

enum { TRAFFIC_ROUTES = 64, LATENCY_BUCKETS = 13 };

typedef struct {
    _Atomic uint64_t buckets[LATENCY_BUCKETS]; /* not cumulative; the last has no upper bound */
    _Atomic uint64_t total_us;
} latencies;

typedef struct {
    const char *method;
    const char *path;
    latencies by_status[STATUS_KINDS];
} route_traffic;

extern const int64_t latency_bounds_us[LATENCY_BUCKETS - 1];

/* Call before forking, and label the rows. Row 0 counts the requests that match no route. */
route_traffic *traffic_share(void);
const route_traffic *traffic_rows(void);
void traffic_record(size_t route, int status, int64_t elapsed_us);
