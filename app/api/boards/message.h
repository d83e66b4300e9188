/* The text of one Server-Sent Event. Whatever an event holds, it stays inside its own message. */
#pragma once

#include "base/buffer.h"

/* The fields of an event's data that give its message a name and a text. Either may be absent. */
typedef struct {
    slice name_field;
    slice data_field;
} message_shape;

/* Appends the `event:` line to `message` if there is a usable name, and the field's text to `data`.
 */
void message_apply_shape(const message_shape *, slice event_data, buffer *message, buffer *data);

/* Appends the `data:` lines, and the blank line that ends a message. */
void message_add_data(buffer *message, slice data);

/* The same with no space after the colon, as the tests of Durable Streams demand. */
void message_add_unpadded_data(buffer *message, slice data);
