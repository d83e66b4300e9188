/* app/redis against a real server, for what is hard to bring about through HTTP. */
#include "with_redis.h"

enum { CHANNELS = 10000, RECONNECT_MS = 100 };

static const redis_script reading = {"#!lua flags=no-writes\nreturn ARGV[1]",
                                     "9f21817ca018ce4542c46b3a4af0135092897ce7", false, 1};
static const redis_script writing = {"#!lua\nreturn redis.call('INCR', KEYS[1])",
                                     "1472cc2697bc13dbae49bb737a7e1c765cacf5a0", true, 1};
static const redis_subject board = {"board", {"57", 2}};

static int answers, outcomes[FAULT_OVERLOADED + 1], hints;

static int set_up(void **state)
{
    answers = hints = 0;
    memset(outcomes, 0, sizeof outcomes);
    return open_client(state);
}

static void on_answer(void *context, const redis_value *value, const fault *why)
{
    answers++;
    outcomes[why ? why->code : FAULT_NONE]++;
    assert_true(!value != !why);
    if (value && context)
        assert_true(slice_is(redis_bytes(value), context));
}

static void send_reads(int count)
{
    while (count--) {
        redis_call *call = redis_begin(client, &reading, board);
        redis_add_key(call, "seq");
        redis_add_integer(call, -12);
        redis_send(call, on_answer, "-12");
    }
}

static void send_writes(int count)
{
    while (count--) {
        redis_call *call = redis_begin(client, &writing, board);
        redis_add_key(call, "seq");
        redis_send(call, on_answer, NULL);
    }
}

static long stored_writes(void)
{
    redisReply *reply = redisCommand(admin, "INCRBY test:board-57-seq 0");
    long count = (long)reply->integer;
    freeReplyObject(reply);
    return count;
}

static void on_hint(void *context)
{
    (void)context;
    hints++;
}

static void
a_crowd_of_reads_waits_for_the_first_connection_and_uploads_its_script_once(void **state)
{
    (void)state;
    send_reads(20000);
    assert_int_equal(answers, 0);
    RUN_UNTIL(answers == 20000);
    assert_int_equal(outcomes[FAULT_NONE], 20000);
    assert_int_equal(info_number("cmdstat_eval:calls="), 1);
}

static void calls_past_the_bound_are_refused_and_not_run(void **state)
{
    (void)state;
    send_reads(65536);
    send_writes(10);
    RUN_UNTIL(answers == 65546);
    assert_int_equal(outcomes[FAULT_OVERLOADED], 10);
    assert_int_equal(stored_writes(), 0);
}

static void of_writes_to_a_hung_server_only_the_unknown_ones_may_be_stored(void **state)
{
    (void)state;
    send_writes(1);
    RUN_UNTIL(answers == 1);
    kill(redis_process, SIGSTOP);
    waitpid(redis_process, NULL, WUNTRACED);
    send_writes(2000);
    for (int ms = 0; ms < 4000; ms += STEP_MS, test_now_ms += STEP_MS)
        run_once();
    assert_int_equal(answers, 2001);
    kill(redis_process, SIGCONT);
    assert_true(outcomes[FAULT_OUTCOME_UNKNOWN] > 0 && outcomes[FAULT_UNAVAILABLE] > 0);
    assert_int_equal(outcomes[FAULT_OUTCOME_UNKNOWN] + outcomes[FAULT_UNAVAILABLE], 2000);
    pass_time(500);
    send_reads(1);
    RUN_UNTIL(answers == 2002);
    assert_int_equal(outcomes[FAULT_NONE], 2);
    assert_in_range(stored_writes(), 1, 1 + outcomes[FAULT_OUTCOME_UNKNOWN]);
}

static void a_read_is_repeated_when_its_connection_is_cut(void **state)
{
    (void)state;
    send_reads(1);
    RUN_UNTIL(answers == 1);
    send_reads(1);
    tell_redis("CLIENT KILL TYPE normal");
    pass_time(RECONNECT_MS);
    assert_int_equal(outcomes[FAULT_NONE], 2);
}

static void a_read_that_may_go_only_once_is_not_repeated(void **state)
{
    (void)state;
    send_reads(1);
    RUN_UNTIL(answers == 1);
    redis_call *call = redis_begin_command(client, "GET", board);
    redis_add_key(call, "seq");
    redis_send_only_once(call);
    redis_send(call, on_answer, NULL);
    tell_redis("CLIENT KILL TYPE normal");
    pass_time(RECONNECT_MS);
    assert_int_equal(outcomes[FAULT_UNAVAILABLE], 1);
}

static void closing_fails_open_calls(void **state)
{
    (void)state;
    send_writes(3);
    redis_close(client);
    client = NULL;
    assert_int_equal(outcomes[FAULT_UNAVAILABLE], 3);
}

static void many_subscriptions_come_back_after_a_lost_connection(void **state)
{
    (void)state;
    static redis_subscription *subscriptions[CHANNELS];
    settle();
    for (int i = 0; i < CHANNELS; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        subscriptions[i] =
            redis_subscribe(client, (redis_subject){"board", slice_of(name)}, on_hint, NULL);
    }
    RUN_UNTIL(hints == CHANNELS);
    assert_int_equal(info_number("pubsub_channels:"), CHANNELS);
    tell_redis("CLIENT KILL TYPE pubsub");
    pass_time(RECONNECT_MS);
    RUN_UNTIL(hints == 2 * CHANNELS);
    assert_int_equal(info_number("pubsub_channels:"), CHANNELS);
    for (int i = 0; i < CHANNELS; i++)
        redis_unsubscribe(subscriptions[i]);
    RUN_UNTIL(info_number("pubsub_channels:") == 0);
}

static void on_hint_renew(void *context)
{
    redis_subscription **subscription = context;
    for (int i = 0; i < 10; i++) {
        redis_unsubscribe(*subscription);
        *subscription =
            redis_subscribe(client, board, hints < 100 ? on_hint_renew : on_hint, context);
    }
    hints++;
}

static void churn_ends_in_a_working_subscription(void **state)
{
    (void)state;
    settle();
    redis_subscription *subscription = redis_subscribe(client, board, on_hint_renew, &subscription);
    RUN_UNTIL(hints == 1011); /* one for each SUBSCRIBE */
    settle();
    assert_int_equal(hints, 1011);
    tell_redis("PUBLISH test:board-57 x");
    RUN_UNTIL(hints == 1012);
    redis_unsubscribe(subscription);
}

static void a_refused_subscription_is_hinted_by_the_clock_and_asked_for_again(void **state)
{
    (void)state;
    tell_redis("ACL SETUSER default resetchannels");
    settle();
    redis_subscription *subscription = redis_subscribe(client, board, on_hint, NULL);
    pass_time(4999);
    assert_int_equal(hints, 4);
    assert_int_equal(info_number("errorstat_NOPERM:count="), 1);
    tell_redis("ACL SETUSER default allchannels");
    pass_time(1);
    assert_int_equal(info_number("pubsub_channels:"), 1);
    redis_unsubscribe(subscription);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, close_client)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_crowd_of_reads_waits_for_the_first_connection_and_uploads_its_script_once),
        TEST(calls_past_the_bound_are_refused_and_not_run),
        TEST(of_writes_to_a_hung_server_only_the_unknown_ones_may_be_stored),
        TEST(a_read_is_repeated_when_its_connection_is_cut),
        TEST(a_read_that_may_go_only_once_is_not_repeated),
        TEST(closing_fails_open_calls),
        TEST(many_subscriptions_come_back_after_a_lost_connection),
        TEST(churn_ends_in_a_working_subscription),
        TEST(a_refused_subscription_is_hinted_by_the_clock_and_asked_for_again),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
