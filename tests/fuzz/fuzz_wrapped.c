/* A text gives the same JSON whether it comes plain, in UTF-16, in a form or in gzip; and any bytes
 * that claim to be one of those are read or refused, within the limit on a body. */
#include "fuzz.h"

#include "base/encoding.h"
#include "config/limits.h"
#include "http/gzip.h"
#include "json/input.h"

#include <unistr.h>
#define ZLIB_CONST
#include <zlib.h>

/* Empty if the body is refused. */
static buffer json_in(slice body)
{
    buffer json = {0};
    fault why = {0};
    REQUIRE(json_value_read(&json, body, &why) ? slice_is_utf8(buffer_slice(&json))
                                               : explains(&why) && !json.length);
    return json;
}

static void require_json(buffer *body, slice expected)
{
    buffer json = json_in(buffer_slice(body));
    REQUIRE(slice_equal(buffer_slice(&json), expected));
    buffer_free(&json);
    buffer_free(body);
}

static void check_wrapped(slice text, slice expected)
{
    buffer body = {0};
    buffer_add(&body, SLICE("a=1&payload="));
    percent_encode(&body, text);
    require_json(&body, expected);

    size_t count = 0;
    uint16_t mark = 0xFEFF,
             *units = u8_to_u16((const uint8_t *)text.data, text.length, NULL, &count);
    buffer_add(&body, (slice){(const char *)&mark, sizeof mark});
    buffer_add(&body, (slice){(const char *)units, count * sizeof *units});
    require_json(&body, expected);
    free(units);
}

static bool inflates(slice packed, buffer *plain)
{
    request req = {.body = packed, .params[PARAM_CONTENT_ENCODING] = SLICE("gzip")};
    fault why = {0};
    bool valid = gzip_inflate_body(&req, plain, &why);
    REQUIRE(valid ? req.body.length <= MAX_BODY_BYTES : explains(&why));
    return valid;
}

static void check_gzip(slice input)
{
    static char packed[16 * KIB];
    z_stream stream = {.next_in = (const Bytef *)input.data,
                       .avail_in = (uInt)input.length,
                       .next_out = (Bytef *)packed,
                       .avail_out = sizeof packed};
    deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
    bool fits = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);

    buffer plain = {0};
    REQUIRE(!fits || (inflates((slice){packed, stream.total_out}, &plain) &&
                      slice_equal(buffer_slice(&plain), input)));
    plain.length = 0;
    REQUIRE(!fits || !inflates((slice){packed, stream.total_out - 1}, &plain));
    plain.length = 0;
    inflates(input, &plain);
    buffer_free(&plain);
}

static void check_input(slice input)
{
    buffer plain = json_in(input);
    if (slice_is_utf8(input) && !contains(input, SLICE("payload=")))
        check_wrapped(input, buffer_slice(&plain));
    buffer_free(&plain);
    check_gzip(input);
}
