/* The names of boards or queues, a bounded page at a time. */
#pragma once

#include "gate/gate.h"
#include "http/request.h"
#include "redis/listing.h"

typedef enum { NAMES_OF_BOARDS, NAMES_OF_QUEUES } names_kind;

typedef struct names_page {
    request *request;
    names_kind kind;
    slice prefix;

    /* With a reply for the functions of redis/listing.h, or else with `why`. */
    void (*on_done)(struct names_page *, const redis_value *reply, const fault *why);

    redis_listing listing;
    gate_ticket ticket;
} names_page;

/* `from` is absent or an earlier page's next, and must outlast the page. If it is neither, this is
 * false and there is no callback. */
bool names_start_page(names_page *, slice from, fault *why);
