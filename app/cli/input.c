#include "cli/input.h"

#include "base/utf16.h"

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

/* Half a character stays in `raw` until the rest of it comes. */
static bool convert(input *self, slice *piece, fault *why)
{
    slice rest = *piece;
    self->converted.length = 0;
    bool valid =
        utf16_decode(&self->converted, &rest, self->utf16) && !(self->has_ended && rest.length);
    memmove(self->raw, rest.data, rest.length);
    self->raw_length = rest.length;
    *piece = buffer_slice(&self->converted);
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
    *piece = (slice){self->raw, self->raw_length};
    if (!self->has_begun && self->is_text)
        self->utf16 = utf16_take_mark(piece);
    self->has_begun = true;
    self->raw_length = 0;
    return !self->utf16 || convert(self, piece, why);
}

void input_free(input *self)
{
    buffer_free(&self->converted);
}
