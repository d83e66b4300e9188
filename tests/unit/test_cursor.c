#include "check.h"

#include "base/random.h"
#include "board/cursor.h"

TEST(each_form_has_one_spelling)
{
    static const char *const forms[][2] = {
        {"now", "now"},
        {"0", "0"},
        {"007", "7"},
        {"-05", "-5"},
        {" 13-m3k9x2a1q7c\r\n", "13-m3k9x2a1q7c"},
        {"9007199254740992-zzzzzzzzzzzzzzzz", "9007199254740992-zzzzzzzzzzzzzzzz"},
    };
    cursor parsed;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_true(cursor_parse(&parsed, slice_of(forms[i][0]), &(fault){0}));
        assert_text(cursor_text(&parsed), forms[i][1]);
    }
    assert_true(cursor_parse(&parsed, NO_SLICE, &(fault){0}));
    assert_text(cursor_text(&parsed), "");
}

TEST(anything_else_is_refused_and_quoted)
{
    static const char *const refused[] = {"",
                                          "-",
                                          "soon",
                                          "1.5",
                                          "1-",
                                          "-1-a",
                                          "1-a-b",
                                          "1-A",
                                          "1,2",
                                          "--1",
                                          "9007199254740993",
                                          "1-zzzzzzzzzzzzzzzzz"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        fault why = {0};
        assert_false(cursor_parse(&(cursor){0}, slice_of(refused[i]), &why));
        assert_fault(&why, FAULT_INVALID_CURSOR, refused[i]);
    }
}

TEST(drawn_marks_differ_and_are_valid_in_a_cursor)
{
    char previous[MARK_LENGTH] = {0}, space[MARK_LENGTH];
    for (int i = 0; i < 1000; i++) {
        buffer text = {0};
        buffer_printf(&text, "1-%.*s", MARK_LENGTH, random_mark(space).data);
        assert_true(cursor_parse(&(cursor){0}, buffer_slice(&text), &(fault){0}));
        assert_memory_not_equal(space, previous, MARK_LENGTH);
        memcpy(previous, space, MARK_LENGTH);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_has_one_spelling),
        cmocka_unit_test(anything_else_is_refused_and_quoted),
        cmocka_unit_test(drawn_marks_differ_and_are_valid_in_a_cursor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
