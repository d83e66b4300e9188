#include "check.h"

#include "base/units.h"
#include "config/read.h"

static settings got;
static fault complaints;

static void collect(void *context, const char *problem)
{
    fault earlier = complaints;
    (void)context;
    fault_set(&complaints, FAULT_INVALID_ARGUMENT, "%s%s\n", earlier.detail, problem);
}

static bool read_for(command wanted, char **arguments)
{
    complaints = (fault){0};
    return settings_read(&got, wanted, arguments, collect, NULL);
}

#define SERVE(...) read_for(COMMAND_SERVE, (char *[]){__VA_ARGS__, NULL})
#define assert_complaint(mention) assert_fault(&complaints, FAULT_INVALID_ARGUMENT, mention)

static int clear_environment(void **state)
{
    (void)state;
    return clearenv();
}

TEST(the_defaults_are_the_documented_ones)
{
    assert_true(SERVE(NULL));
    assert_text(got.redis_url, "redis://127.0.0.1:6379");
    assert_text(got.key_prefix, "kanbo");
    assert_int_equal(got.socket_mode, 0660);
    assert_int_equal(got.ttl_ms, 50000);
    assert_int_equal(got.max_events, 10000);
    assert_int_equal(got.max_board_bytes, 16 << 20);
    assert_int_equal(got.max_attempts, 10);
    assert_int_equal(got.max_queue_items, 10000000);
    assert_true(got.workers >= 1);
    assert_false(got.open);
}

TEST(a_flag_wins_over_its_variable_and_a_blank_variable_is_unset)
{
    setenv("TIDINGS_MAX_EVENTS", " 5\r\n", true);
    setenv("TIDINGS_TTL", "nonsense", true);
    setenv("TIDINGS_KEY_PREFIX", "", true);
    setenv("TIDINGS_PUBLIC_READ", "a  b-*", true);
    setenv("TIDINGS_LISTEN", "unix:a unix:b", true);
    assert_true(SERVE("--ttl=2m", "--listen", "unix:c", "--open", "--base-path", "/live/"));
    assert_int_equal(got.max_events, 5);
    assert_int_equal(got.ttl_ms, 120000);
    assert_text(got.key_prefix, "kanbo");
    assert_int_equal(got.public_read.count, 2);
    assert_text(got.public_read.items[1], "b-*");
    assert_int_equal(got.listen.count, 1);
    assert_text(got.base_path, "/live");
    assert_true(got.open);
}

TEST(a_bad_value_is_refused_with_its_flag)
{
    static char *const refused[][2] = {
        {"--workers", "0"},        {"--workers", "257"},
        {"--ttl", "50"},           {"--ttl", "9ms"},
        {"--max-events", "-1"},    {"--max-board-bytes", "1T"},
        {"--socket-mode", "0680"}, {"--socket-mode", "1777"},
        {"--key-prefix", "{a}"},   {"--base-path", "live"},
        {"--base-path", "/a//b"},  {"--retain", "a"},
        {"--retain", "*a=1s"},     {"--retain", "a=1s,0"},
        {"--public-read", "a*b"},  {"--allow-origin", "https://a.test/path"},
        {"--redis", ""},           {"--ttl", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(SERVE(refused[i][0], refused[i][1]));
        assert_complaint(refused[i][0]);
    }
}

TEST(every_mistake_is_named_at_once)
{
    setenv("TIDINGS_OPEN", "maybe", true);
    assert_false(SERVE("--scope", "admin", "--ttl", "--workers", "x"));
    assert_complaint("unknown flag \"--scope\"");
    assert_complaint("--ttl needs a value");
    assert_complaint("--workers must be");
    assert_complaint("TIDINGS_OPEN must be");
}

TEST(a_stray_url_does_not_give_its_password_away)
{
    assert_false(SERVE("redis://:hunter2@a", "--reddis", "redis://:hunter2@a", "--r=:hunter2"));
    assert_complaint("--reddis");
    assert_null(strstr(complaints.detail, "hunter2"));
}

TEST(a_flag_repeats_up_to_the_limit)
{
    char *arguments[MAX_REPEATS + 2] = {0};
    for (size_t i = 0; i <= MAX_REPEATS; i++)
        arguments[i] = "--retain=a=1s";
    assert_true(read_for(COMMAND_SERVE, arguments + 1));
    assert_int_equal(got.retain.count, MAX_REPEATS);
    assert_false(read_for(COMMAND_SERVE, arguments));
    assert_complaint("more than 64");
}

TEST(the_first_matching_retention_wins)
{
    assert_true(SERVE("--retain", "dash-1=1h", "--retain", "dash-*=24h,50000", "--max-events=7"));
    assert_int_equal(settings_retention(&got, SLICE("dash-1")).ttl_ms, 3600000);
    assert_int_equal(settings_retention(&got, SLICE("dash-1")).max_events, 7);
    assert_int_equal(settings_retention(&got, SLICE("dash-12")).max_events, 50000);
    assert_int_equal(settings_retention(&got, SLICE("dash")).ttl_ms, 50000);
}

TEST(a_misspelt_variable_is_pointed_out)
{
    setenv("TIDINGS_MAX_EVENT", "5", true);
    setenv("TIDINGS_TTL", "5s", true);
    setenv("OTHER", "5", true);
    complaints = (fault){0};
    settings_find_stray_variables(collect, NULL);
    assert_complaint("TIDINGS_MAX_EVENT ");
    assert_ptr_equal(strchr(complaints.detail, '\n'), strrchr(complaints.detail, '\n'));
}

static int64_t amount(bool (*parse)(slice, int64_t *), const char *text)
{
    int64_t value;
    return parse(slice_of(text), &value) ? value : -1;
}

TEST(durations_and_sizes_take_their_units)
{
    assert_int_equal(amount(duration_parse, "250ms"), 250);
    assert_int_equal(amount(duration_parse, "1.5 h"), 5400000);
    assert_int_equal(amount(duration_parse, "2d"), 172800000);
    assert_int_equal(amount(size_parse, "4096"), 4096);
    assert_int_equal(amount(size_parse, "64k"), 65536);
    assert_int_equal(amount(size_parse, "4GiB"), INT64_C(1) << 32);
    static const char *const neither[] = {"", "m", ".m", "-1m", "1.2.3m", "1e3m", "999999999999m"};
    for (size_t i = 0; i < COUNT_OF(neither); i++) {
        assert_int_equal(amount(duration_parse, neither[i]), -1);
        assert_int_equal(amount(size_parse, neither[i]), -1);
    }
}

#define FRESH(test) cmocka_unit_test_setup(test, clear_environment)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(the_defaults_are_the_documented_ones),
        FRESH(a_flag_wins_over_its_variable_and_a_blank_variable_is_unset),
        FRESH(a_bad_value_is_refused_with_its_flag),
        FRESH(every_mistake_is_named_at_once),
        FRESH(a_stray_url_does_not_give_its_password_away),
        FRESH(a_flag_repeats_up_to_the_limit),
        FRESH(the_first_matching_retention_wins),
        FRESH(a_misspelt_variable_is_pointed_out),
        FRESH(durations_and_sizes_take_their_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
