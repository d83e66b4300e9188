#include "cli/transcript.h"

#include "json/input.h"

void transcript_add_output(transcript *self, slice bytes)
{
    slice kept = slice_head(bytes, MAX_OUTPUT_BYTES - self->output.length);
    buffer_add(&self->output, kept);
    self->output_was_cut |= kept.length < bytes.length;
}

void transcript_add_error(transcript *self, slice bytes)
{
    size_t skipped = bytes.length > MAX_ERROR_BYTES ? bytes.length - MAX_ERROR_BYTES : 0;
    buffer_add(&self->error, (slice){bytes.data + skipped, bytes.length - skipped});
    if (self->error.length > MAX_ERROR_BYTES)
        buffer_drop(&self->error, self->error.length - MAX_ERROR_BYTES);
}

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* As much of `text` as makes a JSON string within the limit. Returns whether that was all. */
static bool add_string(buffer *out, slice text)
{
    for (size_t length = text.length;;) {
        out->length = 0;
        json_writer *json = json_writer_new(out);
        json_put_string(json, NULL, slice_head(text, length));
        json_writer_free(json);
        if (out->length <= MAX_OUTPUT_BYTES)
            return length == text.length;
        length = (size_t)((double)length * (MAX_OUTPUT_BYTES - 2) / (double)out->length) - 4;
        for (int i = 0; i < 3 && continues_character(text.data[length]); i++)
            length--;
    }
}

static bool add_json(buffer *out, slice text)
{
    return json_value_read(out, text, &(fault){0}) && out->length <= MAX_OUTPUT_BYTES;
}

bool transcript_write_output(const transcript *self, json_writer *json)
{
    slice output = buffer_slice(&self->output);
    bool is_whole = !self->output_was_cut;
    buffer value = {0};
    if (!is_whole || !add_json(&value, output))
        is_whole &= add_string(&value, output);
    json_put_verbatim(json, NULL, buffer_slice(&value));
    buffer_free(&value);
    return is_whole;
}

/* The server cuts a long error at its end, which is the part that matters. So this leaves room for
 * each byte that is not UTF-8 to become three. */
slice transcript_error(const transcript *self)
{
    slice text = slice_trim(buffer_slice(&self->error));
    for (int i = 0; i < 3 && text.length && continues_character(*text.data); i++)
        text = (slice){text.data + 1, text.length - 1};
    size_t room = slice_is_utf8(text) ? MAX_ERROR_BYTES : MAX_ERROR_BYTES / 3;
    return text.length > room ? (slice){text.data + text.length - room, room} : text;
}

void transcript_free(transcript *self)
{
    buffer_free(&self->output);
    buffer_free(&self->error);
    logbook_close(&self->log);
}
