/* Finds the JSON text in a body as people save and send it. Nothing is guessed: each of these forms
 * says what it is, and none could be JSON as it stands. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

/* Takes UTF-16 by its byte-order mark and the field `payload` of a form, and drops the marks of
 * UTF-8. `text` then points into the body, or into `space`, which the caller frees either way. */
bool json_unwrap(slice *text, buffer *space, fault *why);
