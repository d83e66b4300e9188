/* Growing bytes. A zeroed buffer is empty and ready; callers bound what they put in. */
#pragma once

#include "base/slice.h"

#include <assert.h>

typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} buffer;

void buffer_grow(buffer *, size_t more);

/* Room for `more` bytes at the end. The caller adds what it writes there to `length`. */
static inline char *buffer_reserve(buffer *self, size_t more)
{
    if (!self->data || self->capacity - self->length < more)
        buffer_grow(self, more);
    return self->data + self->length;
}

static inline void buffer_add(buffer *self, slice bytes)
{
    if (!bytes.length)
        return;
    assert(bytes.data); /* an absent slice is empty */
    memcpy(buffer_reserve(self, bytes.length), bytes.data, bytes.length);
    self->length += bytes.length;
}

static inline void buffer_add_text(buffer *self, const char *text)
{
    buffer_add(self, slice_of(text));
}

static inline void buffer_add_char(buffer *self, char byte)
{
    buffer_add(self, (slice){&byte, 1});
}

static inline slice buffer_slice(const buffer *self)
{
    return (slice){self->data ? self->data : "", self->length};
}

void buffer_add_integer(buffer *, int64_t);
void buffer_printf(buffer *, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Removes the first `count` bytes. */
void buffer_drop(buffer *, size_t count);

/* Empties a buffer that will be used again, keeping its memory unless that is large. */
void buffer_clear(buffer *);
void buffer_free(buffer *);

enum { INTEGER_TEXT_SIZE = 21 };

/* Writes `value` in decimal somewhere in `space`, several times faster than printf. */
slice integer_text(int64_t value, char space[INTEGER_TEXT_SIZE]);
