"""Items with `collect`: every value is delivered, in order, whatever becomes of the leases."""

import json

import pytest
from queues import KIB, MINUTE, SECOND, Queue, keys

LIMIT = 256 * KIB


@pytest.fixture
def q(timed, queue):
    return Queue(timed, queue)


@pytest.fixture(params=[1, 200, 700], ids=["short", "middling", "long"])
def values(request):
    return [f"{n}" + "é" * request.param for n in range(6)]


def collect(q, *values, **options):
    return q.put_all([{"key": "a", "value": value, "collect": True, **options} for value in values])


def test_values_of_any_kind_come_as_one_array(q):
    values = [1, None, [2, 3], {"a": "]"}, ",", []]
    assert collect(q, *values) == ["added", *["replaced"] * 5]
    q.api.request("PUT", f"{q.path}/item", "7", key="a", collect="true").expect()
    q.item("a").expect(value=[*values, 7], collect=True, writes=7)
    (item,) = q.take()
    assert item["value"] == [*values, 7] and item["collect"]


def test_a_digest_comes_when_its_burst_ends(q):
    for number in range(5):
        collect(q, number, delayMs=5 * MINUTE, maxDelayMs=10 * MINUTE)
        assert q.claim() == []
        q.pass_time(2 * MINUTE)
    assert q.claim_one()["value"] == [0, 1, 2, 3, 4]


def test_values_put_under_a_lease_come_in_the_next_delivery(q, values):
    collect(q, *values[:2])
    for first in (2, 4):
        running = q.claim_one()
        assert running["value"] == values[first - 2 : first]
        assert collect(q, *values[first : first + 2]) == ["parked", "parked"]
        q.item("a").expect(value=values[first - 2 : first + 2])
        assert q.ack(running) == ["requeued"]
    last = q.claim_one()
    assert last["value"] == values[4:] and q.ack(last) == ["done"]
    assert q.stored() == ["meta"]


@pytest.mark.parametrize(
    "fail",
    [
        lambda q, item: q.retry(item),
        lambda q, item: q.retry(item, dead=True),
        lambda q, item: q.retry(item, release=True),
        lambda q, item: q.release("a"),
        lambda q, item: q.pass_time(2 * MINUTE),
    ],
)
def test_after_a_failed_lease_both_come_together(q, values, fail):
    collect(q, *values[:2])
    for count in (2, 4):
        running = q.claim_one(leaseMs=MINUTE)
        collect(q, *values[count : count + 2])
        fail(q, running)
        assert q.ack(running) == ["lost"]
    assert [item["value"] for item in q.take()] == [values]
    assert q.stored() == ["meta"]


def test_later_values_do_not_put_off_those_that_have_failed(q):
    digest = {"delayMs": 10 * MINUTE, "maxDelayMs": 10 * MINUTE}
    collect(q, 1)
    q.claim_one(leaseMs=MINUTE)
    collect(q, 2, **digest)
    q.pass_time(MINUTE)
    q.retry(q.claim_one(), delayMs=MINUTE)
    collect(q, 3, 4, **digest)
    q.item("a").expect(readyInMs=MINUTE)
    q.pass_time(MINUTE)
    running = q.claim_one()
    collect(q, 5, **digest)
    assert running["value"] == [1, 2, 3, 4] and q.ack(running) == ["requeued"]
    q.item("a").expect(readyInMs=10 * MINUTE, value=[5])


def test_a_dead_item_keeps_its_values_and_a_put_revives_them(q, values):
    collect(q, *values[:3])
    q.retry(q.claim_one(), dead=True)
    q.item("a").expect(state="dead", value=values[:3])
    collect(q, *values[3:])
    assert q.claim_one()["value"] == values


def test_a_delete_drops_them_all_even_under_a_lease(q, values):
    collect(q, *values[:3])
    running = q.claim_one()
    collect(q, values[3])
    q.delete("a")
    assert "collected" not in q.stored()
    collect(q, *values[4:])
    q.ack(running)
    assert q.claim_one()["value"] == values[4:]


def test_past_the_limit_a_request_is_refused_whole_and_nothing_is_lost(q):
    half = "x" * (LIMIT // 2)
    rest = "y" * (LIMIT - len(json.dumps([half, ""], separators=(",", ":"))))
    collect(q, half)
    running = q.claim_one()
    batch = [{"key": "other"}, {"key": "a", "value": rest + "y", "collect": True}]
    q.post("items", batch).problem(413, "too_large", "item 2", LIMIT)
    collect(q, rest)
    q.retry(running)
    assert [(item["key"], item["value"]) for item in q.take()] == [("a", [half, rest])]


@pytest.mark.parametrize("is_first_collected", [True, False])
def test_a_key_takes_one_kind_of_put_until_it_is_finished(q, is_first_collected):
    q.put("a", 1, collect=is_first_collected)
    other = {"key": "a", "value": 2, "collect": not is_first_collected}
    q.post("items", other).problem(409, "wrong_type", "item 1", "collect")
    running = q.claim_one()
    q.post("items", [{"key": "b"}, other]).problem(409, "wrong_type", "item 2")
    q.ack(running)
    assert q.put_all([other]) == ["added"] and keys(q.walk()) == ["a"]


def test_bytes_cannot_be_collected(q):
    item = {"key": "a", "valueBase64": "AA==", "collect": True}
    q.post("items", item).problem(400, "invalid_argument", "collect")


def test_a_repeated_request_adds_once(q):
    item = {"key": "a", "value": 1, "collect": True}
    for _ in range(2):
        q.api.request("POST", f"{q.path}/items", item, headers={"Idempotency-Key": "k"}).expect()
    q.item("a").expect(value=[1])


def test_adding_writes_no_more_than_is_added(private_stack):
    q = Queue(private_stack(persistent=True))
    collect(q, "x" * (200 * KIB))
    before = q.redis.info("persistence")["aof_current_size"]
    for number in range(20):
        collect(q, number)
    assert q.redis.info("persistence")["aof_current_size"] - before < 50 * KIB


def test_lost_values_are_reported_and_a_delete_mends_the_queue(q):
    collect(q, "x" * KIB, "y" * KIB)
    q.redis.zpopmin(q.redis_key("collected"))
    for reply in (q.item("a"), q.post("claim")):
        reply.problem(500, "damaged_data", q.redis_key("collected"))
    q.delete("a")
    assert q.stored() == ["meta"]


def test_the_values_of_a_lost_record_reach_no_new_item_and_go_with_it(q):
    collect(q, "x" * KIB)
    q.redis.hdel(q.redis_key("items"), "a")
    q.pass_time(6 * SECOND)
    collect(q, "y" * KIB)
    assert [item["value"] for item in q.take()] == [["y" * KIB]]
    assert q.stored() == ["meta"]
