#include "base/utf16.h"

#include <errno.h>
#include <iconv.h>

const char *utf16_take_mark(slice *text)
{
    if (slice_eat(text, SLICE("\xFF\xFE")))
        return "UTF-16LE";
    return slice_eat(text, SLICE("\xFE\xFF")) ? "UTF-16BE" : NULL;
}

bool utf16_decode(buffer *out, slice *text, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t room = text->length * 2 + 1;
    char *from = (char *)text->data, *to = buffer_reserve(out, room);
    bool valid = iconv(converter, &from, &text->length, &to, &room) == 0 || errno == EINVAL;
    iconv_close(converter);
    text->data = from;
    out->length = (size_t)(to - out->data);
    return valid;
}
