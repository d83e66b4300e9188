/* However bytes are cut into reads, they give the same request; and a head that the record reader
 * passes to libfcgi neither harms it nor changes how it reads the next one. */
#include "fuzz.h"

#include "http/fastcgi.h"
#include "http/records.h"

static records_status step(record_reader *reader, slice *rest, buffer *answers)
{
    records_status status;
    while ((status = records_step(reader, rest)) == RECORDS_QUESTION) {
        size_t before = answers->length;
        records_add_answer(answers, reader, 1000);
        REQUIRE(answers->length - before < 100);
    }
    return status;
}

static records_status step_in_pieces(record_reader *reader, slice *rest, size_t size,
                                     buffer *answers)
{
    records_status status = RECORDS_INCOMPLETE;
    while (rest->length && status == RECORDS_INCOMPLETE) {
        slice piece = slice_head(*rest, size), unread = piece;
        status = step(reader, &unread, answers);
        REQUIRE(status != RECORDS_INCOMPLETE || !unread.length);
        slice_eat(rest, slice_head(piece, piece.length - unread.length));
    }
    return status;
}

static void check_head(slice head)
{
    static fastcgi_parser *parser;
    if (!parser)
        parser = fastcgi_parser_new();
    slice params[PARAM_KINDS];
    bool keep_connection;
    if (fastcgi_parse(parser, head, params, &keep_connection))
        for (size_t kind = 0; kind < PARAM_KINDS; kind++)
            REQUIRE(params[kind].length < head.length);

    slice plain = SLICE("\1\1\0\1\0\10\0\0\0\1\0\0\0\0\0\0"
                        "\1\4\0\1\0\16\0\0\13\1REQUEST_URI/\1\4\0\1\0\0\0\0");
    REQUIRE(fastcgi_parse(parser, plain, params, &keep_connection) && !keep_connection);
    for (size_t kind = 0; kind < PARAM_KINDS; kind++)
        REQUIRE(kind == PARAM_URI ? slice_is(params[kind], "/") : !params[kind].data);
}

static void check_input(slice input)
{
    record_reader whole = {0}, pieces = {0};
    slice after_whole = input, after_pieces = input;
    buffer answers[2] = {{0}};
    records_status status = step(&whole, &after_whole, &answers[0]);
    REQUIRE(step_in_pieces(&pieces, &after_pieces, input.length % 11 + 1, &answers[1]) == status);
    REQUIRE(slice_equal(buffer_slice(&answers[0]), buffer_slice(&answers[1])));
    buffer_free(&answers[0]);
    buffer_free(&answers[1]);
    REQUIRE(after_pieces.length == after_whole.length && pieces.request_id == whole.request_id);
    REQUIRE(slice_equal(buffer_slice(&pieces.head), buffer_slice(&whole.head)));
    REQUIRE(slice_equal(buffer_slice(&pieces.body), buffer_slice(&whole.body)));
    REQUIRE(whole.head.length + whole.body.length <= input.length);
    if (status == RECORDS_COMPLETE)
        check_head(buffer_slice(&whole.head));
    records_reset(&whole);
    records_reset(&pieces);
}
