/* The routes under /queues/{q}; app/docs/queues.md describes them. */
#pragma once

#include "http/request.h"

void queue_put_batch(request *);
void queue_put_one(request *);

void queue_claim(request *);
void queue_take(request *);

void queue_ack(request *);
void queue_retry(request *);
void queue_extend(request *);

void queue_counts(request *);
void queue_list(request *);
void queue_get_item(request *);

void queue_redrive(request *);
void queue_delete_item(request *);
void queue_delete_prefix(request *);
void queue_delete(request *);
