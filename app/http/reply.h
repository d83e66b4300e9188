/* Answers. reply_send, reply_text, reply_empty and reply_stream_end end the request and free it. */
#pragma once

#include "http/request.h"
#include "json/output.h"

/* Adds a header to the reply that comes next. The value is never a user's text. */
void reply_header(request *, const char *name, slice value);

/* Lets shared caches keep the reply that comes next. No other reply may be stored at all. */
void reply_allow_caching(request *, int64_t seconds);

/* Opens the reply's top-level object. Fill it and call reply_send before starting another reply:
 * a worker has one place to compose them. */
json_writer *reply_json(request *, int status);
json_writer *reply_json_as(request *, int status, const char *content_type);
void reply_send(request *);

void reply_text(request *, int status, const char *content_type, slice body);
void reply_empty(request *, int status);

/* A 200 whose body is sent piece by piece. The headers leave with the first piece. */
void reply_stream_start(request *, const char *content_type, slice piece);
void reply_stream_write(request *, slice piece);
void reply_stream_end(request *, slice piece);

/* Whether the client has yet to take earlier pieces. `on_drained` is called when it has. */
bool reply_stream_is_behind(const request *);
