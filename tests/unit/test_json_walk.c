#include "check.h"

#include "json/output.h"
#include "json/walk.h"

static buffer out;

TEST(punctuation_in_strings_does_not_end_an_element)
{
    static const char *const elements[] = {"\"a,\\\"]\"", "{\"}\":[\"\\\\\"]}", "-1e3", "null"};
    slice value, rest = json_inside(SLICE("[\"a,\\\"]\",{\"}\":[\"\\\\\"]},-1e3,null]"));
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        assert_true(json_next_element(&rest, &value));
        assert_text(value, elements[i]);
    }
    assert_false(json_next_element(&rest, &value));
}

TEST(a_member_is_found_by_its_decoded_name)
{
    slice object = SLICE("{\"exp\":1,\"\\u0065xp\":2,\"exp\\u0000\":3,\"in\":{\"nbf\":4}}");
    assert_text(json_member(object, "exp"), "2");
    assert_slice(json_member(object, "nbf"), NO_SLICE);
    assert_slice(json_member(SLICE("[\"exp\",1]"), "exp"), NO_SLICE);
}

TEST(fields_must_be_known_and_single)
{
    static const char *const names[] = {"key", "value"};
    slice values[2];
    fault why = {0};
    assert_true(json_fields(SLICE("{\"value\":null}"), names, 2, values, "item 3", &why));
    assert_slice(values[0], NO_SLICE);
    assert_text(values[1], "null");

    assert_false(json_fields(SLICE("{\"Key\":1}"), names, 2, values, "item 3", &why));
    assert_fault(&why, FAULT_INVALID_ARGUMENT, "item 3 has the unknown field \"Key\"");
    assert_false(json_fields(SLICE("{\"key\":1,\"k\\u0065y\":2}"), names, 2, values, "it", &why));
    assert_fault(&why, FAULT_INVALID_ARGUMENT, "twice");
    assert_false(json_fields(SLICE("[]"), names, 2, values, "the body", &why));
    assert_fault(&why, FAULT_INVALID_ARGUMENT, "object");
}

TEST(strings_decode_to_their_bytes)
{
    assert_true(json_to_bytes(SLICE("\"C:\\\\ud800\\n\\u0000\\ud83d\\ude00\""), &out));
    assert_slice(buffer_slice(&out), SLICE("C:\\ud800\n\0\xF0\x9F\x98\x80"));
    buffer_free(&out);
}

TEST(half_a_surrogate_pair_is_not_bytes)
{
    static const char *const refused[] = {"\"\\ud800\"", "\"\\udc00\"", "\"\\ud800\\u0041\"",
                                          "\"\\ud800x\\udc00\"", "7"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(json_to_bytes(slice_of(refused[i]), &out));
        assert_written(&out, "");
    }
}

TEST(an_integer_may_be_written_as_a_real)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"5.0", 5}, {"5e3", 5000}, {"-7", -7}, {"9007199254740992", MAX_EXACT_INTEGER}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = 0;
        assert_true(json_to_integer(slice_of(cases[i].text), &value));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(an_integer_is_never_rounded)
{
    static const char *const refused[] = {
        "1.5", "9007199254740993", "-9007199254740993", "1e400", "\"5\"", "true"};
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(json_to_integer(slice_of(refused[i]), &value));
}

TEST(only_true_and_false_are_booleans)
{
    bool flag = false;
    assert_true(json_to_boolean(SLICE("true"), &flag) && flag);
    assert_true(json_to_boolean(SLICE("false"), &flag) && !flag);
    assert_false(json_to_boolean(SLICE("1"), &flag));
    assert_false(json_to_boolean(SLICE("\"true\""), &flag));
}

TEST(spliced_json_gets_its_separators)
{
    json_writer *writer = json_writer_new(&out);
    json_open_object(writer, NULL);
    json_put_boolean(writer, "ready", true);
    json_open_array(writer, "events");
    json_put_verbatim(writer, NULL, SLICE("{\"n\":1.10},{}"));
    json_put_integer(writer, NULL, -3);
    json_close_array(writer);
    json_put_null(writer, "next");
    json_close_object(writer);
    json_writer_free(writer);
    assert_written(&out, "{\"ready\":true,\"events\":[{\"n\":1.10},{},-3],\"next\":null}");
}

TEST(any_bytes_make_a_valid_string)
{
    json_writer *writer = json_writer_new(&out);
    json_put_string(writer, NULL, SLICE("\"\n\0é\xFF."));
    json_writer_free(writer);
    assert_written(&out, "\"\\\"\\n\\u0000é\xEF\xBF\xBD.\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(punctuation_in_strings_does_not_end_an_element),
        cmocka_unit_test(a_member_is_found_by_its_decoded_name),
        cmocka_unit_test(fields_must_be_known_and_single),
        cmocka_unit_test(strings_decode_to_their_bytes),
        cmocka_unit_test(half_a_surrogate_pair_is_not_bytes),
        cmocka_unit_test(an_integer_may_be_written_as_a_real),
        cmocka_unit_test(an_integer_is_never_rounded),
        cmocka_unit_test(only_true_and_false_are_booleans),
        cmocka_unit_test(spliced_json_gets_its_separators),
        cmocka_unit_test(any_bytes_make_a_valid_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
