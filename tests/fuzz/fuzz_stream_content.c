/* Any bytes that are appended to a stream become valid JSON strings, and are read back the same. */
#include "fuzz.h"

#include "api/streams/content.h"
#include "json/input.h"

static void check_bytes(slice bytes)
{
    stream_content content;
    buffer checked = {0}, read_back = {0};
    fault why;
    REQUIRE(content_read(&content, bytes, false, &why));
    page *stored = memory_zeroed(sizeof *stored + content.count * sizeof(board_event));
    for (; stored->count < content.count; stored->count++) {
        slice data = content.events[stored->count];
        REQUIRE(*data.data == '"' && json_value_read(&checked, data, &why));
        stored->events[stored->count] = (board_event){.data = data, .is_base64 = content.is_base64};
    }
    content_write(&read_back, stored);
    REQUIRE(slice_equal(buffer_slice(&read_back), bytes));
    free(stored);
    buffer_free(&checked);
    buffer_free(&read_back);
    content_free(&content);
}

static void check_input(slice input)
{
    stream_content messages;
    fault why = {0};
    check_bytes(input);
    REQUIRE(content_read(&messages, input, true, &why) || explains(&why));
    content_free(&messages);
}
