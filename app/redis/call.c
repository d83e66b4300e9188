#include "redis/call.h"

#include "base/memory.h"
#include "redis/client.h"
#include "redis/cluster.h"
#include "report/counters.h"

#include <stdlib.h>

/* Arguments are encoded once, as they come. The head depends on their number, so it is written
 * last, into room left before them. */
enum { HEAD_ROOM = 112, USUAL_CALL_BYTES = 768 };

void subject_add_stem(buffer *out, const redis *client, redis_subject subject)
{
    buffer_add(out, buffer_slice(&client->key_prefix));
    buffer_add(out, client->cluster ? SLICE(":{") : SLICE(":"));
    buffer_add_text(out, subject.kind);
    buffer_add_char(out, '-');
    buffer_add(out, subject.name);
    if (client->cluster)
        buffer_add_char(out, '}');
}

void redis_key_name(const redis *client, redis_subject subject, const char *suffix, buffer *out)
{
    subject_add_stem(out, client, subject);
    buffer_add_char(out, '-');
    buffer_add_text(out, suffix);
}

static slice stem_of(const redis_call *self)
{
    return (slice){self->bytes.data, self->stem_length};
}

redis_call *redis_begin(redis *client, const redis_script *script, redis_subject subject)
{
    redis_call *self = memory_checked(malloc(sizeof *self));
    *self = (redis_call){.client = client, .script = script};
    buffer_reserve(&self->bytes, USUAL_CALL_BYTES);
    subject_add_stem(&self->bytes, client, subject);
    self->stem_length = self->bytes.length;
    buffer_reserve(&self->bytes, HEAD_ROOM);
    self->body_offset = self->bytes.length += HEAD_ROOM;
    if (client->cluster)
        self->slot = cluster_slot(stem_of(self));
    return self;
}

redis_call *call_plain(redis *client, int slot, const slice *words, size_t count)
{
    redis_call *self = memory_zeroed(sizeof *self);
    *self = (redis_call){.client = client, .slot = slot};
    resp_add_command(&self->bytes, words, count);
    return self;
}

redis_call *redis_begin_command(redis *client, const char *command, redis_subject subject)
{
    redis_call *self = redis_begin(client, NULL, subject);
    self->command = command;
    return self;
}

const void *redis_master_of(redis *client, redis_subject subject)
{
    if (!client->cluster)
        return NULL;
    client->scratch.length = 0;
    subject_add_stem(&client->scratch, client, subject);
    return client_master(client, cluster_slot(buffer_slice(&client->scratch)));
}

void redis_get_pair(redis *client, redis_subject subject, const char *first_suffix,
                    const char *second_suffix, redis_callback *callback, void *context)
{
    buffer *names = &client->scratch;
    names->length = 0;
    redis_key_name(client, subject, first_suffix, names);
    size_t first_length = names->length;
    redis_key_name(client, subject, second_suffix, names);
    slice first = {names->data, first_length};
    slice second = {names->data + first_length, names->length - first_length};
    int slot = client->cluster ? cluster_slot(first) : 0;
    redis_send(call_plain(client, slot, WORDS(SLICE("MGET"), first, second)), callback, context);
}

static void add_after_stem(redis_call *self, slice separator, slice suffix)
{
    size_t length = self->stem_length + separator.length + suffix.length;
    resp_add_header(&self->bytes, '$', length);
    buffer_reserve(&self->bytes, length); /* the stem is in this buffer, and must not move */
    buffer_add(&self->bytes, stem_of(self));
    buffer_add(&self->bytes, separator);
    buffer_add(&self->bytes, suffix);
    buffer_add(&self->bytes, SLICE("\r\n"));
    self->word_count++;
}

void redis_add_key(redis_call *self, const char *suffix)
{
    add_after_stem(self, SLICE("-"), slice_of(suffix));
    self->key_count++;
}

void redis_add_channel(redis_call *self)
{
    add_after_stem(self, SLICE(""), SLICE(""));
}

void redis_add_bytes(redis_call *self, slice bytes)
{
    resp_add_word(&self->bytes, bytes);
    self->word_count++;
}

void redis_add_integer(redis_call *self, int64_t value)
{
    char digits[INTEGER_TEXT_SIZE];
    redis_add_bytes(self, integer_text(value, digits));
}

static void add_head(buffer *out, const redis_call *self, slice command, const char *script)
{
    char digits[INTEGER_TEXT_SIZE];
    resp_add_header(out, '*', 3 + self->word_count);
    resp_add_word(out, command);
    resp_add_word(out, slice_of(script));
    resp_add_word(out, integer_text((int64_t)self->key_count, digits));
}

size_t call_write_head(redis_call *self)
{
    if (!self->script && !self->command)
        return 0;
    buffer *head = &self->client->scratch;
    head->length = 0;
    if (self->script) {
        add_head(head, self, SLICE("EVALSHA"), self->script->sha1);
    } else {
        resp_add_header(head, '*', 1 + self->word_count);
        resp_add_word(head, slice_of(self->command));
    }
    size_t start = self->body_offset - head->length;
    memcpy(self->bytes.data + start, head->data, head->length);
    return start;
}

void call_add_as_eval(buffer *out, const redis_call *self)
{
    size_t offset = self->body_offset;
    add_head(out, self, SLICE("EVAL"), self->script->source);
    buffer_add(out, (slice){self->bytes.data + offset, self->bytes.length - offset});
}

void call_move(redis_call *self, call_queue *queue)
{
    if (self->queue)
        TAILQ_REMOVE(self->queue, self, in_queue);
    self->queue = queue;
    if (queue)
        TAILQ_INSERT_TAIL(queue, self, in_queue);
}

void call_finish(redis_call *self, const redis_value *value, const fault *why)
{
    redis *client = self->client;
    redis_callback *callback = self->callback;
    void *context = self->context;
    if (callback)
        TAILQ_REMOVE(&client->unanswered, self, by_age);
    self->callback = NULL;
    if (!self->is_sent) {
        call_move(self, NULL);
        client->open_calls--;
        client->open_bytes -= self->counted_bytes;
        buffer_free(&self->bytes);
        free(self);
    }
    if (callback && why && why->code != FAULT_OUTGROWN)
        counter_add(COUNT_REDIS_ERRORS, 1);
    if (callback)
        callback(context, value, why);
}

void call_give_up(redis_call *self, const char *reason)
{
    fault why;
    fault_set(&why, FAULT_UNAVAILABLE, "Redis is unavailable: %s", reason);
    if (self->is_sent && self->script && self->script->writes)
        fault_set(&why, FAULT_OUTCOME_UNKNOWN,
                  "the write was sent to Redis and may have been stored, but no reply came: %s",
                  reason);
    call_finish(self, NULL, &why);
}
