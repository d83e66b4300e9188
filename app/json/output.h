/* JSON on its way out, printed by yajl straight into a buffer. `key` names the member inside an
 * object, and is NULL elsewhere. */
#pragma once

#include "base/buffer.h"

typedef struct yajl_gen_t json_writer;

json_writer *json_writer_new(buffer *out);
void json_writer_free(json_writer *);

void json_open_object(json_writer *, const char *key);
void json_close_object(json_writer *);
void json_open_array(json_writer *, const char *key);
void json_close_array(json_writer *);

void json_put_null(json_writer *, const char *key);
void json_put_boolean(json_writer *, const char *key, bool);
void json_put_integer(json_writer *, const char *key, int64_t);

/* Bytes that are not UTF-8 become U+FFFD, so no text can make a reply unreadable. */
void json_put_string(json_writer *, const char *key, slice text);

/* Splices in text that is JSON already: one value, or in an array several joined by commas. */
void json_put_verbatim(json_writer *, const char *key, slice json);
