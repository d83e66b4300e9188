#include "json/output.h"

#include "base/memory.h"

#include <unistr.h>
#include <yajl/yajl_gen.h>

static void print(void *out, const char *text, size_t length)
{
    buffer_add(out, (slice){text, length});
}

json_writer *json_writer_new(buffer *out)
{
    yajl_gen writer = memory_checked(yajl_gen_alloc(NULL));
    yajl_gen_config(writer, yajl_gen_print_callback, print, out);
    return writer;
}

void json_writer_free(json_writer *writer)
{
    yajl_gen_free(writer);
}

static void put_text(json_writer *writer, slice text)
{
    yajl_gen_string(writer, (const unsigned char *)(text.data ? text.data : ""), text.length);
}

static void put_key(json_writer *writer, const char *key)
{
    if (key)
        put_text(writer, slice_of(key));
}

void json_open_object(json_writer *writer, const char *key)
{
    put_key(writer, key);
    yajl_gen_map_open(writer);
}

void json_close_object(json_writer *writer)
{
    yajl_gen_map_close(writer);
}

void json_open_array(json_writer *writer, const char *key)
{
    put_key(writer, key);
    yajl_gen_array_open(writer);
}

void json_close_array(json_writer *writer)
{
    yajl_gen_array_close(writer);
}

void json_put_null(json_writer *writer, const char *key)
{
    json_put_verbatim(writer, key, SLICE("null"));
}

void json_put_boolean(json_writer *writer, const char *key, bool flag)
{
    json_put_verbatim(writer, key, flag ? SLICE("true") : SLICE("false"));
}

void json_put_integer(json_writer *writer, const char *key, int64_t number)
{
    char space[INTEGER_TEXT_SIZE];
    json_put_verbatim(writer, key, integer_text(number, space));
}

static void put_mended_text(json_writer *writer, slice text)
{
    buffer mended = {0};
    for (size_t at = 0; at < text.length;) {
        ucs4_t character;
        at += u8_mbtouc(&character, (const uint8_t *)text.data + at, text.length - at);
        mended.length += u8_uctomb((uint8_t *)buffer_reserve(&mended, 4), character, 4);
    }
    put_text(writer, buffer_slice(&mended));
    buffer_free(&mended);
}

void json_put_string(json_writer *writer, const char *key, slice text)
{
    put_key(writer, key);
    if (slice_is_utf8(text))
        put_text(writer, text);
    else
        put_mended_text(writer, text);
}

/* yajl writes a number's text unchecked, with the right separators round it. */
void json_put_verbatim(json_writer *writer, const char *key, slice json)
{
    put_key(writer, key);
    yajl_gen_number(writer, json.data, json.length);
}
