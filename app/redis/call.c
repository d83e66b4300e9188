#include "redis/call.h"

#include "base/invariant.h"
#include "base/memory.h"
#include "redis/connection/resp.h"

#include <stdlib.h>

/* Arguments are encoded once, as they come. The head depends on their number, so it is written
 * last, into room left before them. */
enum { HEAD_ROOM = 112, USUAL_CALL_BYTES = 768 };

static redis_call *end_stem(redis_call *self)
{
    self->stem_length = self->bytes.length;
    buffer_reserve(&self->bytes, HEAD_ROOM);
    self->bytes.length += HEAD_ROOM;
    return self;
}

redis_call *call_new(const redis_naming *naming, redis_subject subject)
{
    redis_call *self = memory_checked(malloc(sizeof *self));
    *self = (redis_call){0};
    buffer_reserve(&self->bytes, USUAL_CALL_BYTES);
    naming_add_stem(naming, subject, &self->bytes);
    return end_stem(self);
}

redis_call *call_new_beside(const redis_call *other, const redis_script *script)
{
    redis_call *self = memory_checked(malloc(sizeof *self));
    *self = (redis_call){.script = script, .router = other->router, .slot = other->slot};
    buffer_add(&self->bytes, call_stem(other));
    return end_stem(self);
}

void call_free(redis_call *self)
{
    buffer_free(&self->bytes);
    free(self);
}

slice call_stem(const redis_call *self)
{
    return (slice){self->bytes.data, self->stem_length};
}

bool call_writes(const redis_call *self)
{
    return self->script && self->script->writes;
}

static void add_after_stem(redis_call *self, slice separator, slice suffix)
{
    size_t length = self->stem_length + separator.length + suffix.length;
    resp_add_header(&self->bytes, '$', length);
    buffer_reserve(&self->bytes, length); /* the stem is in this buffer, and must not move */
    buffer_add(&self->bytes, call_stem(self));
    buffer_add(&self->bytes, separator);
    buffer_add(&self->bytes, suffix);
    buffer_add(&self->bytes, SLICE("\r\n"));
    self->word_count++;
}

void redis_add_key(redis_call *self, const char *suffix)
{
    INVARIANT(self->key_count == self->word_count);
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

static slice body_of(const redis_call *self)
{
    size_t offset = self->stem_length + HEAD_ROOM;
    return (slice){self->bytes.data + offset, self->bytes.length - offset};
}

slice call_bytes(redis_call *self)
{
    static buffer head;
    head.length = 0;
    if (self->script) {
        add_head(&head, self, SLICE("EVALSHA"), self->script->sha1);
    } else {
        resp_add_header(&head, '*', 1 + self->word_count);
        resp_add_word(&head, slice_of(self->command));
    }
    INVARIANT(head.length <= HEAD_ROOM);
    char *start = self->bytes.data + self->stem_length + HEAD_ROOM - head.length;
    memcpy(start, head.data, head.length);
    return (slice){start, head.length + body_of(self).length};
}

void call_add_as_eval(buffer *out, const redis_call *self)
{
    add_head(out, self, SLICE("EVAL"), self->script->source);
    buffer_add(out, body_of(self));
}
