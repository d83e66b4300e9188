/* Bodies are accepted exactly when a second parser, written straight from RFC 8259, accepts them,
 * and what is kept is that parser's tokens without the white space. */
#include "fuzz.h"

#include "config/limits.h"
#include "json/input.h"
#include "json/walk.h"

#define BYTE_ORDER_MARK SLICE("\xEF\xBB\xBF")

typedef struct {
    const char *start;
    slice rest;
    buffer tokens;
} reference;

static bool skip_one_of(slice *rest, const char *allowed)
{
    slice first = slice_head(*rest, 1);
    return slice_span(&first, allowed).length && slice_eat(rest, slice_head(*rest, 1));
}

static bool skip_digits(slice *rest)
{
    return slice_span(rest, "0123456789").length;
}

static bool skip_number(slice *rest)
{
    size_t before = rest->length;
    skip_one_of(rest, "-");
    if (!skip_one_of(rest, "0") && !skip_digits(rest))
        return false;
    if (skip_one_of(rest, ".") && !skip_digits(rest))
        return false;
    if (skip_one_of(rest, "eE") && (skip_one_of(rest, "+-"), !skip_digits(rest)))
        return false;
    return before - rest->length <= MAX_NUMBER_LENGTH;
}

static bool skip_escape(slice *rest)
{
    if (!skip_one_of(rest, "u"))
        return skip_one_of(rest, "\"\\/bfnrt");
    for (int digit = 0; digit < 4; digit++)
        if (!skip_one_of(rest, "0123456789abcdefABCDEF"))
            return false;
    return true;
}

static bool skip_string(slice *rest)
{
    if (!skip_one_of(rest, "\""))
        return false;
    while (!skip_one_of(rest, "\"")) {
        if (!rest->length || (unsigned char)*rest->data < ' ')
            return false;
        if (!skip_one_of(rest, "\\"))
            slice_eat(rest, slice_head(*rest, 1));
        else if (!skip_escape(rest))
            return false;
    }
    return true;
}

/* Beyond the RFC: a mark is white space where joining files can leave one. */
static bool skip_later_mark(reference *self)
{
    slice before = {self->rest.data - 1, 1};
    return skip_one_of(&before, "}\r\n") && slice_eat(&self->rest, BYTE_ORDER_MARK);
}

/* The next byte after any white space; -1 at the end. */
static int peek(reference *self)
{
    do
        slice_span(&self->rest, " \t\r\n");
    while (self->rest.data != self->start && skip_later_mark(self));
    return self->rest.length ? (unsigned char)*self->rest.data : -1;
}

static bool take_word(reference *self, const char *word)
{
    peek(self);
    bool found = slice_eat(&self->rest, slice_of(word));
    buffer_add_text(&self->tokens, found ? word : "");
    return found;
}

static bool take_token(reference *self, bool (*skip)(slice *))
{
    peek(self);
    slice before = self->rest;
    bool found = skip(&self->rest);
    buffer_add(&self->tokens, slice_head(before, before.length - self->rest.length));
    return found;
}

static bool take_value(reference *self, int depth)
{
    bool is_object = take_word(self, "{");
    if (!is_object && !take_word(self, "["))
        return take_word(self, "null") || take_word(self, "true") || take_word(self, "false") ||
               take_token(self, peek(self) == '"' ? skip_string : skip_number);
    const char *end = is_object ? "}" : "]";
    if (depth == MAX_NESTING || take_word(self, end))
        return depth < MAX_NESTING;
    do {
        if (is_object && !(take_token(self, skip_string) && take_word(self, ":")))
            return false;
        if (!take_value(self, depth + 1))
            return false;
    } while (take_word(self, ","));
    return take_word(self, end);
}

/* Returns how many objects there are, or 0 if this is no batch. Only theirs are left as tokens. */
static size_t take_batch(reference *self)
{
    size_t count = 0;
    bool wrapped = peek(self) == '[' && skip_one_of(&self->rest, "[");
    do {
        if (peek(self) != '{' || !take_value(self, 0) || ++count > MAX_BATCH)
            return 0;
    } while (peek(self) >= 0 && (!wrapped || skip_one_of(&self->rest, ",")));
    return (!wrapped || skip_one_of(&self->rest, "]")) && peek(self) < 0 ? count : 0;
}

/* Takes a value apart and puts it together again, decoding whatever can be decoded. */
static void rebuild(buffer *out, slice value)
{
    json_type type = json_type_of(value);
    if (type != JSON_ARRAY && type != JSON_OBJECT) {
        buffer bytes = {0};
        REQUIRE(!json_to_bytes(value, &bytes) || slice_is_utf8(buffer_slice(&bytes)));
        buffer_free(&bytes);
        int64_t number;
        REQUIRE(!json_to_integer(value, &number) || llabs(number) <= MAX_EXACT_INTEGER);
        buffer_add(out, value);
        return;
    }
    slice part, rest = json_inside(value);
    buffer_add_char(out, type == JSON_ARRAY ? '[' : '{');
    for (size_t i = 0; json_next_element(&rest, &part); i++) {
        buffer_add_text(out, !i ? "" : type == JSON_OBJECT && i % 2 ? ":" : ",");
        rebuild(out, part);
    }
    buffer_add_char(out, type == JSON_ARRAY ? ']' : '}');
}

static reference reference_for(slice body)
{
    slice_eat(&body, BYTE_ORDER_MARK);
    slice text = slice_is_utf8(body) ? body : SLICE("");
    return (reference){.start = text.data, .rest = text};
}

static void check_as_batch(slice body)
{
    reference expected = reference_for(body);
    size_t count = take_batch(&expected);
    json_batch batch;
    buffer rebuilt = {0};
    fault why = {0};
    bool accepted = json_batch_read(&batch, body, &why);
    REQUIRE(accepted == (count > 0) && batch.count == count);
    for (size_t i = 0; i < batch.count; i++)
        rebuild(&rebuilt, batch.objects[i]);
    REQUIRE(accepted ? slice_equal(buffer_slice(&rebuilt), buffer_slice(&expected.tokens))
                     : explains(&why));
    json_batch_free(&batch);
    buffer_free(&rebuilt);
    buffer_free(&expected.tokens);
}

static void check_as_value(slice body)
{
    reference expected = reference_for(body);
    bool valid = take_value(&expected, 0) && peek(&expected) < 0;
    buffer value = {0};
    fault why = {0};
    REQUIRE(json_value_read(&value, body, &why) == valid);
    REQUIRE(valid ? slice_equal(buffer_slice(&value), buffer_slice(&expected.tokens))
                  : explains(&why) && !value.length);
    buffer_free(&value);
    buffer_free(&expected.tokens);
}

static void check_input(slice input)
{
    /* These forms are fuzz_wrapped's. */
    if (contains(slice_head(input, 2), SLICE("\xFE")) || contains(input, SLICE("payload=")))
        return;
    check_as_batch(input);
    check_as_value(input);
}
