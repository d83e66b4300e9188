#include "cli/input.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool wait_for_input(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) > 0;
}

bool input_is_ready(int64_t within_ms)
{
    return wait_for_input(within_ms > 0 ? (int)within_ms : 0);
}

static bool choose_encoding(input *self, fault *why)
{
    slice mark = slice_head((slice){self->raw, self->raw_length}, 2);
    self->has_begun = true;
    if (!self->is_text || !slice_among(mark, "\xFF\xFE \xFE\xFF"))
        return true;
    self->converter = iconv_open("UTF-8", *mark.data == '\xFF' ? "UTF-16LE" : "UTF-16BE");
    self->is_utf16 = (intptr_t)self->converter != -1;
    return self->is_utf16 || FAIL(why, FAULT_INVALID_ARGUMENT, "this system cannot read UTF-16");
}

/* Half a character stays in `raw` until the rest of it comes. */
static bool convert(input *self, slice *piece, fault *why)
{
    char *from = self->raw, *to = self->converted;
    size_t room = sizeof self->converted;
    bool valid = iconv(self->converter, &from, &self->raw_length, &to, &room) != (size_t)-1 ||
                 (errno == EINVAL && !self->has_ended);
    memmove(self->raw, from, self->raw_length);
    *piece = (slice){self->converted, (size_t)(to - self->converted)};
    return valid || FAIL(why, FAULT_INVALID_ARGUMENT, "the input is not valid UTF-16");
}

bool input_read(input *self, slice *piece, fault *why)
{
    *piece = SLICE("");
    wait_for_input(-1); /* it may be non-blocking */
    ssize_t count =
        read(STDIN_FILENO, self->raw + self->raw_length, sizeof self->raw - self->raw_length);
    if (count < 0)
        return errno == EAGAIN ||
               FAIL(why, FAULT_INVALID_ARGUMENT, "cannot read the input: %s", strerror(errno));
    self->raw_length += (size_t)count;
    self->has_ended = !count;
    if (!self->has_begun && self->raw_length < 2 && !self->has_ended)
        return true;
    if (!self->has_begun && !choose_encoding(self, why))
        return false;
    if (self->is_utf16)
        return convert(self, piece, why);
    *piece = (slice){self->raw, self->raw_length};
    self->raw_length = 0;
    return true;
}

void input_free(input *self)
{
    if (self->is_utf16)
        iconv_close(self->converter);
}
