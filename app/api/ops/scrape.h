/* Reads the figures of the queues that `?queues=` names, one by one or by a prefix. */
#pragma once

#include "http/request.h"
#include "queue/browse.h"

typedef struct queue_figures {
    queue_counts counts;
    bool is_known; /* false too for a prefix, which stands here if not all its queues do */
    struct queue_figures *next;
    struct scrape *scrape;
} queue_figures;

/* Ends the request if the list is wrong or not allowed. Otherwise `on_done` must; it is called even
 * if Redis is away, when the other figures matter most. */
void scrape_queues(request *, void (*on_done)(request *, const queue_figures *first));
