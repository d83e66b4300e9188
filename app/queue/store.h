/* A queue in Redis: its scripts, and how their answers become JSON. */
#pragma once

#include "http/reply.h"
#include "redis/redis.h"
#include "report/counters.h"

extern const redis_script queue_put_script, queue_claim_script, queue_take_script, queue_ack_script,
    queue_retry_script, queue_extend_script, queue_counts_script, queue_list_script,
    queue_get_script, queue_redrive_script, queue_delete_script, queue_drop_script,
    queue_peek_script, queue_unclaim_script;

redis_subject queue_subject(const request *);

/* Begins a call with what every script gets: all the queue's keys, then its channel. */
redis_call *queue_begin(const request *, const redis_script *);

/* Answers {"results":[…]} from a script's words. Returns how many of them had an effect. */
int64_t queue_reply_results(request *, const redis_value *results);

/* Writes "key" or "keyBase64", then "value" or "valueBase64", from the three elements of `array`
 * that start at `first`: key, value, is_bytes. */
void queue_write_key_and_value(json_writer *, const redis_value *array, size_t first);
