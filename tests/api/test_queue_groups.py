"""Groups: their turns, their limits, and what shows them. test_queue_model.py covers the rest."""

import re

import pytest
from queues import HOUR, MINUTE, Queue, keys, numbered
from together import send_together

from harness import Clock, Stack, shared_redis

ONE_AN_HOUR = {"max": 1, "perMs": HOUR}
DATA_COMMANDS = "cmdstat_z", "cmdstat_h", "cmdstat_l", "cmdstat_eval"


@pytest.fixture(scope="module")
def still_stack():
    """Its clock stands still, so that no routine look can hide a missed wake-up."""
    clock = Clock()
    with shared_redis(clock) as (redis, url), Stack(redis=redis, url=url, clock=clock) as stack:
        clock.run(500)  # a Cluster's masters must be found
        yield stack


@pytest.fixture
def q(still_stack, queue):
    yield Queue(still_stack, queue)
    still_stack.api.delete(f"/queues/{queue}").expect(204)
    still_stack.tidings.check_log()


def jobs(group, count, **fields):
    return [{"key": f"{group}{n}", "group": group, **fields} for n in range(count)]


def one_each(count, prefix=""):
    return [{"key": f"{prefix}{n}", "group": f"g{n:04}"} for n in range(count)]


def row(group, ready=0, delayed=0, leased=0, dead=0):
    return {"group": group, "ready": ready, "delayed": delayed, "leased": leased, "dead": dead}


def test_groups_take_turns_within_a_priority_and_keep_their_own_order(q):
    for batch in jobs("z", 3), numbered(2), jobs("a", 1), jobs("urgent", 2, priority=1):
        q.put_all(batch)
    assert keys(q.claim(max=4)) == ["urgent0", "urgent1", "z0", "k000000"]
    q.put_all(jobs("new", 1))
    assert keys(q.take()) == ["a0", "z1", "k000001", "new0", "z2"]


def test_more_work_does_not_cost_a_waiting_group_its_turn(q):
    for key in "a0", "b0", "a1":
        q.put(key, group=key[0])
    assert keys(q.take()) == ["a0", "b0", "a1"]


def test_groups_that_come_and_go_do_not_starve_the_items_without_one(q):
    q.put_all(numbered(3))
    for number in range(3):
        q.put("passing", group=f"g{number}")
        assert keys(q.take(2)) == [f"k{number:06}", "passing"]


def test_the_claims_of_one_call_share_the_turns_and_the_limits(q):
    q.set(perGroup={"maxLeased": 2})
    for group in "ab":
        q.put_all(jobs(group, 3))
    replies, calls = send_together(q.stack, q.path, *[("claim", {"max": n}) for n in (1, 2, 9)])
    assert calls == 1
    assert [keys(reply["items"]) for reply in replies] == [["a0"], ["b0", "a1"], ["b1"]]


@pytest.mark.parametrize("group, delay_ms", [("import", 0), ("import", HOUR), (None, 0)])
def test_a_new_group_does_not_wait_for_a_backlog(q, group, delay_ms):
    q.put_all(numbered(20000, group=group, delayMs=delay_ms))
    q.pass_time(HOUR)
    q.put("first", group="new")
    q.counts().expect(ready=20001, delayed=0)
    assert keys(q.claim(max=1) + q.claim(max=1)) == ["k000000", "first"]


def commands_of_a_claim(q):
    def total():
        nodes = getattr(q.stack.redis, "nodes", [q.stack.redis])
        stats = [pair for node in nodes for pair in node.client.info("commandstats").items()]
        return sum(stat["calls"] for name, stat in stats if name.startswith(DATA_COMMANDS))

    q.claim_one(max=1)  # so that Redis has the script
    before = total()
    q.claim_one(max=1)
    return total() - before


def test_the_commands_of_a_claim_grow_neither_with_groups_nor_with_a_backlog(q):
    q.set(perGroup={"maxLeased": 1})
    q.put_all(jobs("full", 2))
    q.claim_one()
    q.put_all(one_each(10))
    with_few = commands_of_a_claim(q)
    q.put_all(jobs("full", 2000) + one_each(2000))
    assert 0 < commands_of_a_claim(q) <= with_few


@pytest.mark.parametrize("limit", [{"maxLeased": 1}, {"rate": ONE_AN_HOUR}])
@pytest.mark.parametrize("group", ["full", None])
def test_a_group_at_its_limit_holds_up_no_other(q, group, limit):
    q.set(perGroup=limit)
    q.put_all(jobs(group, 50, priority=9))
    q.claim_one()
    for other in "ab":
        q.put_all(jobs(other, 2))
    assert keys(q.claim()) == ["a0", "b0"]
    assert len(q.take()) == (51 if "maxLeased" in limit else 0)


def test_a_claim_gets_past_the_groups_that_it_has_filled_at_a_higher_priority(q):
    q.set(perGroup={"maxLeased": 1})
    q.put_all([{**item, "priority": 1} for item in one_each(20, "urgent")] + one_each(20))
    q.put("other", group="other")
    assert keys(q.claim(max=21))[20:] == ["other"]


def test_groups_that_are_over_a_lowered_rate_hold_up_no_other_and_stir_no_claim(timed_stack, queue):
    q = Queue(timed_stack("--log-level", "debug"), queue)
    q.set(perGroup={"rate": {"max": 2, "perMs": HOUR}})
    for prefix in "ab":
        q.put_all(one_each(20, prefix))
        q.take()
        q.pass_time(20 * MINUTE)
    q.put_all(one_each(20, "c"))
    q.set(perGroup={"rate": ONE_AN_HOUR})
    assert q.claim() == []
    q.pass_time(30 * MINUTE)  # the first deliveries no longer count, but the second do
    q.put("other", group="other")
    assert keys(q.claim(max=1)) == ["other"]
    (waiting,) = q.start_waiting(waitMs=100)
    q.stack.clock.advance(101)
    waiting.reply().expect(items=[])
    # A count of calls would not do: a routine look or a Cluster's late message may add one.
    assert set(re.findall(r"next try in (\d+) ms", q.stack.tidings.log())) == {"5000"}


FREEING = {
    "ack": Queue.ack,
    "expiry": lambda q, item: q.extend(item, leaseMs=50),
    "retry": lambda q, item: q.retry(item, delayMs=HOUR),
    "death": lambda q, item: q.retry(item, dead=True),
    "release": lambda q, item: q.release(item["key"]),
    "ack after a delete": lambda q, item: (q.delete(item["key"]), q.ack(item)),
    "expiry after a move": lambda q, item: (
        q.put(item["key"], group="other", delayMs=HOUR),
        q.extend(item, leaseMs=50),
    ),
    "higher limit": lambda q, item: q.set(perGroup={"maxLeased": 2}),
    "no limit": lambda q, item: q.set(perGroup=None),
}


@pytest.mark.parametrize("free", FREEING.values(), ids=FREEING)
@pytest.mark.parametrize("group", ["g", None])
def test_a_waiting_claim_wakes_when_its_group_gets_a_place_back(q, group, free):
    q.set(perGroup={"maxLeased": 1})
    q.put_all(jobs(group, 2))
    item = q.claim_one()
    q.stack.clock.advance(1)
    (waiting,) = q.start_waiting()
    free(q, item)
    q.stack.clock.advance(50)
    assert keys(waiting.reply().expect()["items"]) == [f"{group}1"]


def test_a_lease_keeps_its_place_in_the_group_that_its_key_has_left(q):
    q.set(perGroup={"maxLeased": 1})
    q.put_all(jobs("old", 2))
    moved = q.claim_one()
    q.put_all([{"key": "old0", "group": "new"}, *jobs("new", 1)])
    assert q.groups() == [row("new", ready=1, leased=1), row("old", ready=1)]
    assert keys(q.claim()) == ["new0"]
    assert keys(q.claim(ack=[moved["lease"]])) == ["old1"]


@pytest.mark.parametrize(
    "leave", [lambda q: q.put("old0", group="new"), lambda q: q.delete("old0")]
)
def test_a_group_is_shown_at_its_limit_while_a_claim_passes_over_it(q, leave):
    q.set(perGroup={"maxLeased": 1})
    q.put_all(jobs("old", 2))
    held = q.claim_one()
    leave(q)
    *others, old = q.groups(limits=True, limit=1)
    assert old == {**row("old", ready=1), "atLimit": "maxLeased"} and q.claim() == []
    assert q.groups() == [*others, row("old", ready=1)]
    q.ack(held)
    assert q.groups(limits=True) == q.groups()


@pytest.mark.parametrize("group", ["g", None])
def test_a_group_at_its_rate_is_shown_with_the_time_that_is_left(q, group):
    q.set(perGroup={"maxLeased": 1, "rate": {"max": 1, "perMs": 150}})
    q.put_all(numbered(2, group=group))
    held = q.claim_one()
    assert q.groups(limits=True) == [{**row(group, ready=1, leased=1), "atLimit": "maxLeased"}]
    q.ack(held)
    q.stack.clock.advance(149)
    assert q.groups(limits=True) == [{**row(group, ready=1), "atLimit": "rate", "freeInMs": 1}]
    assert q.claim() == []
    q.stack.clock.advance(1)
    assert q.groups(limits=True) == [row(group, ready=1)] and q.claim_one()


def test_a_waiting_claim_wakes_when_the_rate_of_a_group_allows(q):
    q.set(perGroup={"rate": {"max": 1, "perMs": 150}})
    for group in "ab":
        q.put_all(jobs(group, 2))
        q.claim_one()
        q.stack.clock.advance(50)
    for key in "a1", "b1":
        (waiting,) = q.start_waiting()
        q.stack.clock.advance(49)
        assert q.held() == 1
        q.stack.clock.advance(1)
        assert keys(waiting.reply()["items"]) == [key]


def test_a_rate_holds_for_a_group_that_was_empty_meanwhile(q):
    q.set(perGroup={"rate": ONE_AN_HOUR})
    q.put("a", group="g")
    q.take()
    q.put("b", group="g")
    q.pass_time(HOUR - 1)
    assert q.take() == []
    q.pass_time(1)
    assert keys(q.take()) == ["b"]


@pytest.mark.parametrize("name, tight", [("maxLeased", 1), ("rate", ONE_AN_HOUR)])
def test_a_change_of_limits_reaches_each_of_many_groups(q, name, tight):
    q.set(perGroup={name: tight})
    q.put_all(one_each(1100, "a") + one_each(1100, "b"))
    assert [len(q.claim()) for _ in range(3)] == [1000, 100, 0]
    q.set(perGroup={name: None})
    assert [len(q.claim()) for _ in range(3)] == [1000, 100, 0]


def test_a_new_limit_hides_no_group_behind_many_that_are_full(q):
    q.put_all(one_each(1100, "a"))
    assert len(q.claim() + q.claim()) == 1100
    q.put_all([*one_each(1100, "b"), *jobs("last", 1)])
    q.set(perGroup={"maxLeased": 1})
    assert keys(q.claim(max=1)) == ["last0"]


def test_groups_are_listed_in_byte_order_a_page_at_a_time(q):
    names = ["0", "a", "a b", "a&b=c+%", "a/b", "ab", "null", "{x}", '"\\', "é" * 64, "😀"]
    q.put_all([{"value": 1, "group": name} for name in [None, *names]])
    in_order = [row(name, ready=1) for name in [None, *sorted(names, key=str.encode)]]
    assert q.groups() == q.groups(limit=1) == in_order
    assert len(q.api.get(f"{q.path}/groups", limit=5)["groups"]) == 5
    for name in names:
        assert [item["group"] for item in q.walk(group=name)] == [name]


def test_a_walk_of_groups_gets_past_any_number_of_them(q):
    q.put_all(one_each(1100))
    assert q.groups() == [row(f"g{n:04}", ready=1) for n in range(1100)]


def test_a_group_may_be_given_as_a_number_as_null_or_in_a_query(q):
    q.put_all([{"key": "a", "group": 42}, {"key": "b", "group": None}])
    q.api.put(f"{q.path}/item", 1, key="c", group=42).expect()
    assert [item.get("group", "none") for item in q.walk()] == ["42", "none", "42"]


def test_counts_follow_delays_that_end_with_no_write(q):
    for group in "g", None:
        q.put_all([{"value": 1, "group": group, "delayMs": n * MINUTE} for n in (1, 2, 2)])
    for ready, age_ms in (0, 0), (1, 0), (3, MINUTE):
        assert q.groups() == [row(group, ready, 3 - ready) for group in (None, "g")]
        q.counts().expect(ready=2 * ready, delayed=6 - 2 * ready, oldestAgeMs=age_ms)
        assert q.count(group="g", state="ready") == ready
        q.pass_time(MINUTE)


def test_a_filter_reaches_all_of_a_large_group_and_nothing_else(q):
    q.put_all(jobs("big", 1100, dead=True) + jobs("bigger", 2, dead=True) + numbered(2, dead=True))
    assert len(set(keys(q.walk(group="big")))) == q.count(group="big", state="dead") == 1100
    redriven, more = 0, True
    while more:
        reply = q.post("redrive", {"group": "big"}).expect()
        redriven, more = redriven + reply["redriven"], reply["more"]
    assert redriven == q.counts()["ready"] == 1100
    assert sum(step["deleted"] for step in q.steps("DELETE", "items", group="big")) == 1100
    assert q.groups() == [row(None, dead=2), row("bigger", dead=2)]


EMPTYING = {
    "ack": lambda q: q.ack(*q.claim()),
    "take": Queue.take,
    "delete": lambda q: q.delete("a"),
    "delete under a lease": lambda q: (q.claim(), q.delete("a"), q.pass_time(HOUR), q.claim()),
    "move": lambda q: (q.put("a"), q.take()),
    "move under a lease": lambda q: q.ack((q.claim_one(), q.put("a"))[0]) + q.take(),
}


@pytest.mark.parametrize("empty", EMPTYING.values(), ids=EMPTYING)
def test_an_empty_group_leaves_nothing_behind(q, empty):
    q.set(perGroup={"maxLeased": 1})
    q.put("a", group="tenant", priority=3, delayMs=1)
    q.pass_time(1)
    empty(q)
    assert q.groups() == [] and q.stored() == ["meta"]


def test_what_a_rate_remembers_of_empty_groups_expires(q):
    q.set(perGroup={"rate": ONE_AN_HOUR})
    q.put_all(one_each(50))
    q.take()
    logs = [q.redis_key(suffix) for suffix in q.stored() if suffix != "meta"]
    assert logs and all(0 < q.redis.pttl(log) <= HOUR + 1 for log in logs)
    q.pass_time(HOUR)
    q.put("a", group="still busy")
    q.take()
    assert all(q.redis.zcard(log) == 1 for log in logs)


def test_a_request_whose_upkeep_got_no_answer_is_known_not_to_be_done(relayed):
    q = Queue(relayed)
    q.put("a", group="g")
    for _ in range(2):  # the first expiry gives Redis the script
        q.claim_one()
        q.pass_time(HOUR)
    link = relayed.relay.links[0]

    def break_after_refusal(reply):
        link.drop_next_reply()
        return reply

    relayed.relay.rewrite = break_after_refusal
    q.post("items", {"key": "b"}).problem(503, "unavailable", "tidying")
    del relayed.relay.rewrite
    relayed.clock.run(2000)  # time to reconnect
    assert keys(q.take()) == ["a"]
