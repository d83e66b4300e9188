/* UTF-16, as PowerShell saves text. It is known by its byte-order mark alone. */
#pragma once

#include "base/buffer.h"

/* Takes the mark off `text`, and returns the encoding that it stands for; NULL if there is none. */
const char *utf16_take_mark(slice *text);

/* Appends `text` as UTF-8, and fails at a bad character. Half a character at the end is left in
 * `text`, for when the rest of it comes. */
bool utf16_decode(buffer *out, slice *text, const char *encoding);
