"""One Redis that stops, hangs, forgets, or is cut off."""

import pytest

from harness import Clock, Redis, free_port, wait_until

from boards import append, at_once, data, expect_reload, head, info, numbered, poll
from outages import NO_RECHECKS, REFUSAL_MS, RETURN_MS, Waiters, answers_after, channels, claim
from outages import expect_healthy_after, expect_refusal, put

REQUESTS = [
    ("GET", "/healthz", None),
    ("GET", "/boards/57/events", None),
    ("GET", "/boards/57/state", None),
    ("GET", "/events?boards=57,58", None),
    ("GET", "/boards", None),
    ("GET", "/queues/jobs", None),
    ("POST", "/boards/57/events", {"n": 1}),
    ("POST", "/queues/jobs/items", {"key": "k"}),
    ("POST", "/queues/jobs/claim", {}),
]


@pytest.fixture
def stack(private_stack):
    return private_stack(*NO_RECHECKS, persistent=True, clock=Clock())


def subscriber_link(relay):
    return next(link for link in relay.links if b"SUBSCRIBE" in link.sent)


def test_a_stopped_redis_is_unavailable_until_it_is_back(stack):
    append(stack.api, "57", {"n": 0})
    stack.redis.stop()
    stack.clock.run(100)
    assert len(stack.tidings.logged("redis_down")) == 1
    for reply in answers_after(stack, 0, *REQUESTS):
        expect_refusal(reply, "unavailable", "Redis")

    stack.redis.start()
    expect_healthy_after(stack, RETURN_MS)
    append(stack.api, "57", {"n": 1})
    assert data(poll(stack.api, "57")) == numbered(2)
    assert stack.api.metric("tidings_redis_reconnects_total") == 1


def test_a_hung_redis_is_refused_in_time_and_used_again(stack):
    append(stack.api, "57", {"n": 0})
    with stack.redis.paused():
        for (method, *_), reply in zip(REQUESTS, answers_after(stack, REFUSAL_MS, *REQUESTS)):
            expect_refusal(reply, "outcome_unknown" if method == "POST" else "unavailable")
        (later,) = answers_after(stack, REFUSAL_MS, ("POST", "/boards/later/events", {}))
        expect_refusal(later, "unavailable")
    expect_healthy_after(stack, RETURN_MS)
    info(stack.api, "later").expect(nextSeq=0)


def test_a_long_line_is_refused_together_when_redis_stops_answering_writes(stack):
    """As in a planned failover: new connections are greeted, so Redis never counts as down."""
    append(stack.api, "57", {"n": 0})
    stack.redis.client.client_pause(3_600_000, all=False)
    line = answers_after(stack, REFUSAL_MS, *[("POST", "/boards/57/events?ifSeq=1", {})] * 100)
    stack.redis.client.client_unpause()
    assert {reply["code"] for reply in line} == {"outcome_unknown", "unavailable"}


def test_tidings_may_start_before_redis_and_logs_the_outage_once(running, private_stack):
    redis = Redis()
    stack = private_stack(redis=redis, clock=Clock())
    for _ in range(50):
        expect_refusal(stack.api.post("/boards/57/events", {}), "unavailable", "refused")
        stack.clock.advance(100)
    running(redis)
    expect_healthy_after(stack, RETURN_MS)
    assert len(stack.tidings.logged("redis_down")) == len(stack.tidings.logged("redis_up")) == 1
    assert len(stack.tidings.log().splitlines()) < 8


def test_lost_scripts_fail_no_request(private_stack):
    stack = private_stack()
    for round_number in range(3):
        stack.redis.client.script_flush()
        at_once(8, lambda n: append(stack.api, "57", {"n": n}))
        put(stack.api, "jobs", "k")
        assert len(data(poll(stack.api, "57"))) == 8 * (round_number + 1)


def test_a_redis_that_comes_back_empty_serves_and_readers_reload(private_stack):
    stack = private_stack(clock=Clock())
    append(stack.api, "57", numbered(2))
    cursor = head(stack.api, "57")
    stack.redis.kill()
    stack.redis.start()
    expect_healthy_after(stack, RETURN_MS)
    expect_reload(poll(stack.api, "57", from_=cursor), "ahead")
    append(stack.api, "57", numbered(3)).expect(201, seq=0)
    expect_reload(poll(stack.api, "57", from_=cursor), "reset")
    put(stack.api, "jobs", "k")
    assert len(claim(stack.api, "jobs")) == 1


def test_a_write_whose_reply_is_lost_is_unknown_and_never_repeated(relayed):
    api, once = relayed.api, {"Idempotency-Key": "once"}
    append(api, "57", {"n": 0}, headers={"Idempotency-Key": "so that Redis has the script"})
    relayed.relay.links[0].drop_next_reply()
    expect_refusal(api.post("/boards/57/events", {"n": 1}, headers=once), "outcome_unknown")
    scripts = relayed.redis.calls("eval", "evalsha")
    expect_healthy_after(relayed, RETURN_MS)
    assert relayed.redis.calls("eval", "evalsha") == scripts

    assert append(api, "57", {"n": 1}, headers=once).headers["Idempotent-Replayed"] == "true"
    assert data(poll(api, "57")) == numbered(2)


def test_a_silently_dead_connection_is_replaced(relayed):
    append(relayed.api, "57", {"n": 0})
    relayed.relay.silence()
    expect_healthy_after(relayed, REFUSAL_MS)
    append(relayed.api, "57", {"n": 1}).expect(201, seq=1)


@pytest.mark.parametrize(
    "setting, value, status, code, mention",
    [
        ("maxmemory", "1", 507, "full", "out of memory"),
        ("min-replicas-to-write", "1", 503, "unavailable", "NOREPLICAS"),
    ],
)
def test_a_refused_write_stores_nothing_and_reads_go_on(
    private_stack, setting, value, status, code, mention
):
    stack = private_stack(workers=1)
    append(stack.api, "57", {"n": 0})
    stack.redis.client.config_set(setting, value)
    stack.api.post("/boards/57/events", {"n": "refused"}).problem(status, code, mention)
    assert data(poll(stack.api, "57")) == numbered(1)
    stack.redis.client.config_set(setting, "0")
    append(stack.api, "57", {"n": 1}).expect(201, seq=1)


def test_a_master_turned_replica_is_not_used_until_it_is_a_master_again(stack):
    append(stack.api, "57", {"n": 0})
    stack.redis.client.replicaof("127.0.0.1", free_port())
    expect_refusal(stack.api.post("/boards/57/events", {}), "unavailable", "replica")
    stack.clock.run(100)
    stack.api.get("/healthz").expect(503)
    stack.redis.client.replicaof("NO", "ONE")
    expect_healthy_after(stack, RETURN_MS)
    append(stack.api, "57", {"n": 1})
    assert data(poll(stack.api, "57")) == numbered(2)


def test_waiting_requests_outlive_a_restart(stack):
    append(stack.api, "57", {"n": 0})
    waiters = Waiters(stack, "57", "jobs").at_rest()
    stack.redis.stop()
    stack.clock.run(RETURN_MS)
    stack.api.get("/healthz").expect(503)
    stack.redis.start()
    expect_healthy_after(stack, RETURN_MS)
    assert len(channels(stack.redis)) == 2
    waiters.expect_to_wake()


def test_waiting_requests_get_what_came_while_their_subscription_was_cut(relayed):
    waiters = Waiters(relayed, "57", "jobs").at_rest()
    link = subscriber_link(relayed.relay)
    link.drops_replies = True
    waiters.send_work(relayed.api)
    link.cut()
    relayed.clock.run(100)
    waiters.expect_work()


def test_waiting_requests_outlive_a_silently_dead_subscription(relayed):
    waiters = Waiters(relayed, "57", "jobs").at_rest()
    subscriber_link(relayed.relay).silence()
    waiters.send_work(relayed.api)
    relayed.clock.run(REFUSAL_MS)
    waiters.expect_work()


def test_a_lost_reply_fails_only_the_claim_that_may_have_leased_items(relayed):
    waiters = Waiters(relayed, "57", "jobs").at_rest()
    relayed.relay.links[0].drop_next_reply()
    relayed.redis.client.publish("kanbo:queue-jobs", "")
    waiters.claim.reply().problem(503, "outcome_unknown")
    expect_healthy_after(relayed, RETURN_MS)
    waiters.claim = relayed.api.send("POST", "/queues/jobs/claim", {"waitMs": 55000})
    waiters.expect_to_wake()


def test_ten_thousand_subscriptions_come_back_and_then_end(stack):
    groups = [[f"b{group}.{n}" for n in range(64)] for group in range(157)]
    held = [
        stack.api.send("GET", "/events", boards=",".join(names), from_="now", waitMs=55_000)
        for names in groups
    ]
    wait_until(lambda: len(channels(stack.redis)) == 10_048, "every subscription")
    assert stack.redis.client.client_kill_filter(_type="pubsub") == 1
    stack.clock.run(100)
    wait_until(lambda: len(channels(stack.redis)) == 10_048, "every subscription again")

    for names in groups:
        append(stack.api, names[-1], {})
    for names, pending in zip(groups, held):
        assert [event["board"] for event in pending.reply().expect(200)["events"]] == names[-1:]
    wait_until(lambda: not channels(stack.redis), "the subscriptions to end")
