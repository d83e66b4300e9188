#include "check.h"

#include "config/limits.h"
#include "config/name.h"

TEST(splitting_tells_an_empty_last_part_from_none)
{
    slice rest = SLICE("a,,b,");
    assert_text(slice_split(&rest, ','), "a");
    assert_text(slice_split(&rest, ','), "");
    assert_text(slice_split(&rest, ','), "b");
    assert_text(rest, "");
    assert_text(slice_split(&rest, ','), "");
    assert_slice(rest, NO_SLICE);
}

TEST(a_prefix_is_eaten_whole_or_not_at_all)
{
    slice text = SLICE("read:57");
    assert_false(slice_eat(&text, SLICE("read:578")));
    assert_text(text, "read:57");
    assert_true(slice_eat(&text, SLICE("read:")));
    assert_text(text, "57");
    assert_false(slice_eat(&NO_SLICE, SLICE("")));
}

TEST(a_span_stops_at_a_nul)
{
    slice rest = SLICE("12\0003");
    assert_text(slice_span(&rest, "0123"), "12");
    assert_slice(rest, SLICE("\0003"));
}

TEST(only_whole_words_are_among_words)
{
    assert_true(slice_among(SLICE("from"), "from limit"));
    assert_true(slice_among(SLICE("limit"), "from limit"));
    assert_false(slice_among(SLICE("lim"), "from limit"));
    assert_false(slice_among(SLICE("from limit"), "from limit"));
    assert_false(slice_among(SLICE(""), "from limit"));
}

TEST(trimming_and_case)
{
    assert_text(slice_trim(SLICE(" \t a b\r\n")), "a b");
    assert_text(slice_trim(SLICE(" \n")), "");
    assert_true(slice_equal_ignoring_case(SLICE("Bearer"), SLICE("bEARER")));
    assert_false(slice_equal_ignoring_case(SLICE("Bearer"), SLICE("Bearers")));
}

TEST(integers_are_plain_digits_up_to_two_to_the_53)
{
    static const char *const refused[] = {
        "", "-1", "+1", " 1", "1 ", "1.0", "0x1", "9007199254740993", "18446744073709551617"};
    int64_t value = 0;
    assert_true(slice_to_integer(SLICE("007"), &value));
    assert_int_equal(value, 7);
    assert_true(slice_to_integer(SLICE("9007199254740992"), &value));
    assert_int_equal(value, MAX_EXACT_INTEGER);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(slice_to_integer(slice_of(refused[i]), &value));
}

TEST(utf8_is_checked_strictly)
{
    assert_true(slice_is_utf8(SLICE("a\0é\xF4\x8F\xBF\xBF")));
    assert_false(slice_is_utf8(SLICE("\xC0\xAF")));         /* overlong */
    assert_false(slice_is_utf8(SLICE("\xED\xA0\x80")));     /* a surrogate */
    assert_false(slice_is_utf8(SLICE("\xF4\x90\x80\x80"))); /* past U+10FFFF */
    assert_false(slice_is_utf8(SLICE("\xE2\x82")));         /* cut short */
}

TEST(names_have_a_fixed_alphabet_and_length)
{
    static const char *const refused[] = {"", "/a", ".", "a/../b", "a b", "a*", "a{b}", "é"};
    assert_true(name_is_valid(SLICE("0aZ_.:@-")));
    assert_false(name_is_valid(SLICE("a\0b")));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(name_is_valid(slice_of(refused[i])));

    buffer name = {0};
    fault why = {0};
    add_repeated(&name, "n", MAX_NAME_LENGTH);
    assert_true(name_check(buffer_slice(&name), &why));
    buffer_add_char(&name, 'n');
    assert_false(name_check(buffer_slice(&name), &why));
    assert_fault(&why, FAULT_INVALID_NAME, "1 to 128");
    buffer_free(&name);
}

TEST(a_star_may_only_end_a_pattern)
{
    assert_true(pattern_is_valid(SLICE("*")));
    assert_true(pattern_is_valid(SLICE("dash-*")));
    assert_false(pattern_is_valid(SLICE("")));
    assert_false(pattern_is_valid(SLICE("**")));
    assert_false(pattern_is_valid(SLICE("a*b")));
}

TEST(a_pattern_without_a_star_matches_one_name)
{
    assert_true(pattern_matches(SLICE("57"), SLICE("57")));
    assert_false(pattern_matches(SLICE("57"), SLICE("578")));
    assert_true(pattern_matches(SLICE("57*"), SLICE("57")));
    assert_true(pattern_matches(SLICE("57*"), SLICE("578")));
    assert_false(pattern_matches(SLICE("57*"), SLICE("5")));
    assert_false(pattern_matches(SLICE("a*"), SLICE("Ab")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_tells_an_empty_last_part_from_none),
        cmocka_unit_test(a_prefix_is_eaten_whole_or_not_at_all),
        cmocka_unit_test(a_span_stops_at_a_nul),
        cmocka_unit_test(only_whole_words_are_among_words),
        cmocka_unit_test(trimming_and_case),
        cmocka_unit_test(integers_are_plain_digits_up_to_two_to_the_53),
        cmocka_unit_test(utf8_is_checked_strictly),
        cmocka_unit_test(names_have_a_fixed_alphabet_and_length),
        cmocka_unit_test(a_star_may_only_end_a_pattern),
        cmocka_unit_test(a_pattern_without_a_star_matches_one_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
