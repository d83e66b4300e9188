/* Holds, against a real Redis: when their owners are told to check, and how they end. */
#include "with_redis.h"

#include "hold/hold.h"
#include "http/server.h"

enum { CAP = 3, NEVER_MS = 3600 * 1000, NOT_ENDED = -1 };

typedef struct {
    request *request;
    hold *hold;
    int checks;
    uint64_t changes;
    bool was_routine;
    bool keeps_checking; /* as while Redis has not answered */
    int ending;
} owner;

static services offered;
static server *front;
static owner owners[CAP + 1];

static void on_check(void *context)
{
    owner *self = context;
    self->checks++;
    self->changes = hold_changes(self->hold);
    self->was_routine = hold_is_routine(self->hold);
    if (!self->keeps_checking)
        hold_wait(self->hold);
}

static void end_request(owner *self)
{
    if (self->request)
        request_free(self->request);
    self->request = NULL;
}

static void on_end(void *context, hold_ending ending)
{
    ((owner *)context)->ending = (int)ending;
    end_request(context);
}

static const hold_kind reading = {.check = on_check, .end = on_end},
                       consuming = {.mode = HOLD_WAKE_ONE, .check = on_check, .end = on_end};

static request *new_request(owner *self)
{
    static const slice params[PARAM_KINDS];
    return self->request = self->request ? self->request : request_new(&offered, params);
}

static void watch(owner *self, const char *board, int64_t recheck_ms)
{
    hold_watch(self->hold, (redis_subject){"board", slice_of(board)}, recheck_ms);
}

static owner *join(owner *self, const hold_kind *kind, int64_t wait_ms)
{
    fault why;
    self->hold = hold_start(new_request(self), kind, self, wait_ms, &why);
    assert_non_null(self->hold);
    watch(self, "a", NEVER_MS);
    return self;
}

/* Returns once it has had the check that follows its subscription. */
static owner *start(owner *self, const hold_kind *kind, int64_t wait_ms)
{
    join(self, kind, wait_ms);
    RUN_UNTIL(self->checks == 1 || !self->request);
    return self;
}

#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(a_notification_has_every_reader_check)
{
    owner *first = start(&owners[0], &reading, HOLD_FOREVER);
    owner *second = start(&owners[1], &reading, HOLD_FOREVER);
    tell_redis("PUBLISH test:board-a x");
    RUN_UNTIL(first->checks == 2 && second->checks == 2);
    assert_false(first->was_routine);
}

TEST(a_check_is_told_which_subject_changed)
{
    owner *self = start(&owners[0], &reading, HOLD_FOREVER);
    watch(self, "b", NEVER_MS);
    RUN_UNTIL(self->checks == 2);
    tell_redis("PUBLISH test:board-b x");
    RUN_UNTIL(self->checks == 3);
    assert_int_equal(self->changes, 2);
}

TEST(a_change_during_a_check_causes_another_after_it)
{
    owners[0].keeps_checking = true;
    owner *slow = start(&owners[0], &reading, HOLD_FOREVER);
    owner *witness = start(&owners[1], &reading, HOLD_FOREVER);
    tell_redis("PUBLISH test:board-a x");
    RUN_UNTIL(witness->checks == 2);
    assert_int_equal(slow->checks, 1);
    hold_wait(slow->hold);
    assert_int_equal(slow->checks, 1);
    RUN_UNTIL(slow->checks == 2);
}

TEST(without_any_notification_there_are_routine_checks)
{
    owner *self = start(&owners[0], &reading, HOLD_FOREVER);
    watch(self, "b", 10);
    RUN_UNTIL(self->checks == 2);
    for (int checks = 3; checks <= 4; checks++) {
        pass_time(10);
        assert_int_equal(self->checks, checks);
    }
    assert_true(self->was_routine);
    assert_int_equal(self->changes, 2);
}

TEST(consumers_are_woken_one_after_another)
{
    owner *first = start(&owners[0], &consuming, HOLD_FOREVER);
    owner *second = join(&owners[1], &consuming, HOLD_FOREVER);
    first->keeps_checking = true;
    tell_redis("PUBLISH test:board-a x");
    RUN_UNTIL(first->checks == 2);
    assert_int_equal(second->checks, 0);
    end_request(first);
    RUN_UNTIL(second->checks == 1);
}

TEST(a_consumer_that_leaves_passes_on_only_an_unused_wake_up)
{
    owner *first = start(&owners[0], &consuming, HOLD_FOREVER);
    owner *second = join(&owners[1], &consuming, HOLD_FOREVER);
    owner *third = join(&owners[2], &consuming, HOLD_FOREVER);
    end_request(first);
    pass_time(20);
    assert_int_equal(second->checks + third->checks, 0);
    hold_wake(second->hold);
    end_request(second);
    RUN_UNTIL(third->checks == 1);
}

TEST(a_deadline_waits_for_the_check_under_way)
{
    owners[0].keeps_checking = true;
    owner *self = start(&owners[0], &reading, HOLD_FOREVER);
    holds_drain(offered.holds, 0);
    pass_time(20);
    assert_int_equal(self->ending, NOT_ENDED);
    hold_wait(self->hold);
    RUN_UNTIL(self->ending == HOLD_DRAINING);
}

TEST(each_ending_is_named)
{
    new_request(&owners[1])->token_expires_ms = clock_wall_ms() + 30;
    owner *timed = start(&owners[0], &reading, 30);
    owner *expiring = start(&owners[1], &reading, HOLD_FOREVER);
    owner *left = start(&owners[2], &reading, HOLD_FOREVER);
    left->request->caller.has_left = true;
    left->request->on_leave(left->request->listener);
    pass_time(30);
    assert_int_equal(left->ending, HOLD_CLIENT_LEFT);
    assert_true(timed->ending == NOT_ENDED && expiring->ending == NOT_ENDED);
    pass_time(1);
    assert_int_equal(timed->ending, HOLD_TIMED_OUT);
    assert_int_equal(expiring->ending, HOLD_TOKEN_EXPIRED);
}

TEST(a_request_that_ends_gives_up_its_place_and_its_subscription)
{
    fault why;
    for (int i = 0; i < CAP; i++)
        start(&owners[i], &reading, HOLD_FOREVER);
    assert_null(hold_start(new_request(&owners[CAP]), &reading, &owners[CAP], 1, &why));
    assert_int_equal(why.code, FAULT_OVERLOADED);
    long channels = info_number("pubsub_channels:");
    for (int i = 0; i < CAP; i++)
        end_request(&owners[i]);
    RUN_UNTIL(info_number("pubsub_channels:") == channels - 1);
    assert_int_equal(owners[0].ending, NOT_ENDED);
    start(&owners[CAP], &reading, HOLD_FOREVER);
}

static int set_up(void **state)
{
    static const listeners none;
    open_client(state);
    for (int i = 0; i <= CAP; i++)
        owners[i] = (owner){.ending = NOT_ENDED};
    front = server_new(base, &none, &offered, NULL);
    offered.holds = holds_new(base, client, front, CAP);
    settle();
    return 0;
}

static int tear_down(void **state)
{
    for (int i = 0; i <= CAP; i++)
        end_request(&owners[i]);
    holds_free(offered.holds);
    server_free(front);
    return close_client(state);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_notification_has_every_reader_check),
        CASE(a_check_is_told_which_subject_changed),
        CASE(a_change_during_a_check_causes_another_after_it),
        CASE(without_any_notification_there_are_routine_checks),
        CASE(consumers_are_woken_one_after_another),
        CASE(a_consumer_that_leaves_passes_on_only_an_unused_wake_up),
        CASE(a_deadline_waits_for_the_check_under_way),
        CASE(each_ending_is_named),
        CASE(a_request_that_ends_gives_up_its_place_and_its_subscription),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
