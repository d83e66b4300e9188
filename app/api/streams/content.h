/* Between a stream's content and a board's events. A JSON message is an event's data. Other content
 * is cut into pieces, and each is a JSON string: of its text, or in base64 where it is no text. */
#pragma once

#include "base/buffer.h"
#include "board/page.h"

/* Redis serves nobody else while it stores them. */
enum { MOST_MESSAGES = 100000 };

typedef struct {
    buffer text;
    slice *events; /* slices of `text` */
    size_t count;
    bool is_base64;
} stream_content;

bool content_is_json(const char *content_type);

/* An empty body and an empty array give no events. Free the content either way. */
bool content_read(stream_content *, slice body, bool is_json, fault *why);
void content_free(stream_content *);

/* Appends a page's events: as one JSON array, or as the bytes that they stand for. */
void content_write(buffer *out, const page *);
