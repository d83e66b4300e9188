/* A put's `cron` and `timeZone`. Both functions set the item's schedule, and need its `run_at`. */
#pragma once

#include "api/queues/fields.h"
#include "queue/put.h"

bool field_schedule(const fields *, size_t cron_field, size_t zone_field, put_item *);
bool query_schedule(request *, put_item *, fault *why);
