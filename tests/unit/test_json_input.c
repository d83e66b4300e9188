#include "check.h"

#include "config/limits.h"
#include "json/input.h"

static buffer body;
static fault why;

/* How many objects the text holds as a batch, or 0 with `why` set. */
static size_t count_objects(slice text)
{
    json_batch batch;
    why = (fault){0};
    size_t count = json_batch_read(&batch, text, &why) ? batch.count : 0;
    json_batch_free(&batch);
    return count;
}

static size_t count_in_body(void)
{
    size_t count = count_objects(buffer_slice(&body));
    buffer_free(&body);
    return count;
}

TEST(every_form_of_batch_gives_the_same_objects)
{
    static const char *const forms[] = {
        "[{\"a\":\"x y\"},{\"b\":[1,{}]}]",
        "{\"a\":\"x y\"}{\"b\":[1,{}]}",
        "\xEF\xBB\xBF{\"a\":\"x y\"}\r\n\r\n{\"b\":[1,{}]}\r\n",
        " [\n\t{ \"a\" : \"x y\" } ,\n\t{ \"b\" : [ 1 , { } ] }\n]\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        json_batch batch;
        assert_true(json_batch_read(&batch, slice_of(forms[i]), &why));
        assert_int_equal(batch.count, 2);
        assert_text(batch.objects[0], "{\"a\":\"x y\"}");
        assert_text(batch.objects[1], "{\"b\":[1,{}]}");
        json_batch_free(&batch);
    }
}

TEST(values_stay_as_they_were_written)
{
    static const char *const values[] = {"1.10",
                                         "-0",
                                         "1E400",
                                         "18446744073709551616",
                                         "\"\\ud800\\u0000\\/é \\\\\"",
                                         "{\"b\":1,\"a\":2,\"b\":\"}\\\" \"}"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_true(json_value_read(&body, slice_of(values[i]), &why));
        assert_written(&body, values[i]);
    }
}

TEST(a_single_value_is_exactly_one)
{
    static const char *const refused[] = {"1 2", "truefalse", "01", "{}{}", "1\"", "\"a\" \"b"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(json_value_read(&body, slice_of(refused[i]), &why));
        assert_fault(&why, FAULT_INVALID_JSON, "line 1");
        assert_written(&body, "");
    }
}

TEST(a_bad_batch_is_refused_with_its_cause)
{
    static const struct {
        const char *text;
        fault_code code;
        const char *mention;
    } cases[] = {
        {"\xEF\xBB\xBF \r\n", FAULT_INVALID_JSON, "empty"},
        {"[]", FAULT_INVALID_ARGUMENT, "empty"},
        {"[{},7]", FAULT_INVALID_ARGUMENT, "value 2"},
        {"[[{}]]", FAULT_INVALID_ARGUMENT, "value 1"},
        {"[{}]{}", FAULT_INVALID_JSON, "follows the array"},
        {"{}\n{\"a\":", FAULT_INVALID_JSON, "line 2"},
        {"{}\n{\"é\":x}", FAULT_INVALID_JSON, "line 2, column 6"},
        {"{} \"abc", FAULT_INVALID_JSON, "not closed"},
        {"{\v}", FAULT_INVALID_JSON, "column 2"},
        {"{\f}", FAULT_INVALID_JSON, "column 2"},
        {"{\"a\":\"\xED\xA0\x80\"}", FAULT_INVALID_JSON, "UTF-8 (line 1, column 7"},
        {"\xFF\xFE{", FAULT_INVALID_JSON, "UTF-16"},
        {"{/* note */}", FAULT_INVALID_JSON, "line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(count_objects(slice_of(cases[i].text)), 0);
        assert_fault(&why, cases[i].code, cases[i].mention);
    }
}

TEST(a_batch_holds_up_to_the_limit)
{
    add_repeated(&body, "{}", MAX_BATCH);
    assert_int_equal(count_in_body(), MAX_BATCH);
    add_repeated(&body, "{}", MAX_BATCH + 1);
    assert_int_equal(count_in_body(), 0);
    assert_fault(&why, FAULT_TOO_LARGE, "1000");
}

static size_t count_nested(size_t depth, bool in_array)
{
    add_repeated(&body, "[", in_array);
    add_repeated(&body, "{\"a\":", depth);
    buffer_add_char(&body, '0');
    add_repeated(&body, "}", depth);
    add_repeated(&body, "]", in_array);
    return count_in_body();
}

TEST(the_array_round_a_batch_is_not_nesting)
{
    for (int in_array = 0; in_array <= 1; in_array++) {
        assert_int_equal(count_nested(MAX_NESTING, in_array), 1);
        assert_int_equal(count_nested(MAX_NESTING + 1, in_array), 0);
        assert_fault(&why, FAULT_TOO_DEEP, "64");
    }
}

static size_t count_with_digits(size_t digits)
{
    buffer_add_text(&body, "{\"n\":");
    add_repeated(&body, "9", digits);
    buffer_add_char(&body, '}');
    return count_in_body();
}

TEST(a_number_is_as_long_as_the_limit_at_most)
{
    assert_int_equal(count_with_digits(MAX_NUMBER_LENGTH), 1);
    assert_int_equal(count_with_digits(MAX_NUMBER_LENGTH + 1), 0);
    assert_fault(&why, FAULT_TOO_LARGE, "400");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_batch_gives_the_same_objects),
        cmocka_unit_test(values_stay_as_they_were_written),
        cmocka_unit_test(a_single_value_is_exactly_one),
        cmocka_unit_test(a_bad_batch_is_refused_with_its_cause),
        cmocka_unit_test(a_batch_holds_up_to_the_limit),
        cmocka_unit_test(the_array_round_a_batch_is_not_nesting),
        cmocka_unit_test(a_number_is_as_long_as_the_limit_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
