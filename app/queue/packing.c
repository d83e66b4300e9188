#include "queue/packing.h"

#include "base/invariant.h"

void pack_number(buffer *out, int64_t number, size_t size)
{
    char *bytes = buffer_reserve(out, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)((uint64_t)number >> (8 * (size - 1 - i)));
    out->length += size;
}

void pack_text(buffer *out, slice text, size_t length_size)
{
    INVARIANT(text.length >> (8 * length_size) == 0);
    pack_number(out, (int64_t)text.length, length_size);
    buffer_add(out, text);
}

slice unpack_bytes(slice *rest, size_t size)
{
    slice bytes = slice_head(*rest, size);
    if (bytes.length)
        *rest = (slice){rest->data + bytes.length, rest->length - bytes.length};
    return bytes;
}

int64_t unpack_number(slice *rest, size_t size)
{
    slice bytes = unpack_bytes(rest, size);
    uint64_t number = bytes.length && (bytes.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.length; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return (int64_t)number;
}

slice unpack_text(slice *rest, size_t length_size)
{
    size_t mask = ((size_t)1 << 8 * length_size) - 1;
    return unpack_bytes(rest, (size_t)unpack_number(rest, length_size) & mask);
}
