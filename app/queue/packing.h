/* Big-endian numbers of `size` bytes, and texts after their length, as Lua's struct library has
 * them. */
#pragma once

#include "base/buffer.h"

void pack_number(buffer *, int64_t number, size_t size);
void pack_text(buffer *, slice text, size_t length_size);
int64_t unpack_number(slice *rest, size_t size); /* takes it from the front; may be negative */
slice unpack_bytes(slice *rest, size_t size);
slice unpack_text(slice *rest, size_t length_size);
