/* Whatever an event holds, its message has at most one name, which is not one of Tidings' own, and
 * nothing else but data. That data is the field's text, line for line. */
#include "fuzz.h"

#include "api/boards/message.h"

static void add_with_plain_breaks(buffer *out, slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] != '\n' || !i || text.data[i - 1] != '\r')
            buffer_add_char(out, (char)(text.data[i] == '\r' ? '\n' : text.data[i]));
    buffer_add_char(out, '\n');
}

static void check_input(slice input)
{
    buffer message = {0}, data = {0}, expected = {0}, received = {0};
    message_apply_shape(&(message_shape){SLICE("kind"), SLICE("text")}, input, &message, &data);
    message_add_data(&message, buffer_slice(&data));
    add_with_plain_breaks(&expected, buffer_slice(&data));

    slice rest = buffer_slice(&message);
    REQUIRE(!contains(rest, SLICE("\r")));
    if (slice_eat(&rest, SLICE("event: ")))
        REQUIRE(!slice_among(slice_split(&rest, '\n'), "reload end open error"));
    while (slice_eat(&rest, SLICE("data: "))) {
        buffer_add(&received, slice_split(&rest, '\n'));
        buffer_add_char(&received, '\n');
    }
    REQUIRE(slice_is(rest, "\n"));
    REQUIRE(slice_equal(buffer_slice(&received), buffer_slice(&expected)));
    buffer_free(&message);
    buffer_free(&data);
    buffer_free(&expected);
    buffer_free(&received);
}
