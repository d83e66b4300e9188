#include "board/cursor.h"

#include "base/buffer.h"
#include "base/random.h"

enum { LONGEST_MARK = 16 };

static void add(cursor *self, slice text)
{
    text = slice_head(text, sizeof self->text - self->length);
    if (text.length)
        memcpy(self->text + self->length, text.data, text.length);
    self->length += text.length;
}

void cursor_set(cursor *self, slice text)
{
    self->length = 0;
    add(self, text);
}

void cursor_renumber(cursor *self, int64_t seq)
{
    char digits[INTEGER_TEXT_SIZE];
    cursor before = *self;
    slice mark = cursor_text(&before);
    slice_span(&mark, "0123456789");
    cursor_set(self, integer_text(seq, digits));
    add(self, mark);
}

static bool is_mark(slice text)
{
    size_t length = slice_span(&text, BASE_36).length;
    return length && length <= LONGEST_MARK && !text.length;
}

bool cursor_parse(cursor *self, slice text, fault *why)
{
    slice mark = slice_trim(text);
    if (!text.data || slice_is(mark, "now")) {
        cursor_set(self, mark);
        return true;
    }
    bool from_end = slice_eat(&mark, SLICE("-"));
    int64_t number;
    if (!slice_to_integer(slice_split(&mark, '-'), &number) ||
        (mark.data && (from_end || !is_mark(mark))))
        return FAIL(why, FAULT_INVALID_CURSOR,
                    "\"%.*s\" is not a cursor: from takes one out of a reply, a sequence number, "
                    "now, or -N for the last N events",
                    SLICE_BRIEF(text));

    char digits[INTEGER_TEXT_SIZE];
    cursor_set(self, from_end ? SLICE("-") : NO_SLICE);
    add(self, integer_text(number, digits));
    if (mark.data) {
        add(self, SLICE("-"));
        add(self, mark);
    }
    return true;
}

bool cursor_parse_before(cursor *self, slice text, fault *why)
{
    char digits[INTEGER_TEXT_SIZE];
    int64_t seq = 0;
    bool is_now = slice_is(slice_trim(text), "now");
    if (!is_now && !slice_to_integer(slice_trim(text), &seq))
        return FAIL(why, FAULT_INVALID_CURSOR, "before takes an event's seq, or now, not \"%.*s\"",
                    SLICE_BRIEF(text));
    cursor_set(self, SLICE("<"));
    add(self, is_now ? SLICE("now") : integer_text(seq, digits));
    return true;
}
