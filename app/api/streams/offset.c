#include "api/streams/offset.h"

#include "base/buffer.h"

enum { NUMBER_DIGITS = 16, STAMP_INTERVAL_MS = 10000 };

/* 9 October 2024, from which the protocol counts its intervals. */
#define STAMP_EPOCH_MS INT64_C(1728432000000)

static bool read_place(cursor *place, slice text)
{
    char spelled[OFFSET_SIZE];
    slice rest = text;
    if (text.length > sizeof spelled || slice_span(&rest, "0123456789").length != NUMBER_DIGITS ||
        !slice_eat(&rest, SLICE("_")) || slice_trim(text).length != text.length)
        return false;
    memcpy(spelled, text.data, text.length);
    spelled[NUMBER_DIGITS] = '-';
    if (!cursor_parse(place, (slice){spelled, text.length}, &(fault){0}))
        return false;
    if (slice_is(cursor_text(place), "0-0"))
        cursor_set(place, SLICE("0"));
    return true;
}

bool offset_parse(cursor *place, slice text, fault *why)
{
    if (!text.data || slice_is(text, "-1"))
        cursor_set(place, NO_SLICE);
    else if (slice_is(text, "now"))
        cursor_set(place, text);
    else if (!read_place(place, text))
        return FAIL(why, FAULT_INVALID_CURSOR,
                    "\"%.*s\" is not an offset: give one out of Stream-Next-Offset, -1 for the "
                    "start, or now",
                    SLICE_BRIEF(text));
    return true;
}

slice offset_text(const cursor *place, char space[OFFSET_SIZE])
{
    slice mark = cursor_text(place), number = slice_head(slice_split(&mark, '-'), NUMBER_DIGITS);
    mark = mark.length ? slice_head(mark, OFFSET_SIZE - NUMBER_DIGITS - 1) : SLICE("0");
    memset(space, '0', NUMBER_DIGITS);
    memcpy(space + NUMBER_DIGITS - number.length, number.data, number.length);
    space[NUMBER_DIGITS] = '_';
    memcpy(space + NUMBER_DIGITS + 1, mark.data, mark.length);
    return (slice){space, NUMBER_DIGITS + 1 + mark.length};
}

/* It must grow with every reply. Each event and each timeout moves this sum on by itself, so all
 * readers at one place get the same stamp, whenever they joined, and a cache serves them as one. */
int64_t offset_cache_stamp(const cursor *place, slice echoed, int64_t wall_ms)
{
    slice text = cursor_text(place);
    int64_t seq, before;
    if (!slice_to_integer(slice_split(&text, '-'), &seq))
        seq = 0;
    int64_t stamp = (wall_ms - STAMP_EPOCH_MS) / STAMP_INTERVAL_MS + seq;
    return slice_to_integer(echoed, &before) && before >= stamp ? before + 1 : stamp;
}
