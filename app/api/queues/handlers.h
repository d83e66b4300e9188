/* The routes under /queues/{q}; app/docs/queues.md describes them. */
#pragma once

#include "http/request.h"

void queues_put_batch(request *);
void queues_put_one(request *);

void queues_claim(request *);
void queues_take(request *);

void queues_ack(request *);
void queues_retry(request *);
void queues_extend(request *);
void queues_log(request *);

void queues_counts(request *);
void queues_list(request *);
void queues_count(request *);
void queues_groups(request *);
void queues_get_item(request *);
void queues_get_output(request *);

void queues_redrive(request *);
void queues_release(request *);
void queues_delete_item(request *);
void queues_delete_range(request *);
void queues_delete(request *);

void queues_get_settings(request *);
void queues_change_settings(request *);
