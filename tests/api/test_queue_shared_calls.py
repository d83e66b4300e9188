"""Requests that go to Redis in one call: each has the result and the error that it would alone."""

import pytest
from queues import KIB, Queue, keys, numbered
from together import send_together


@pytest.fixture
def q(timed_stack, queue):
    return Queue(timed_stack("--max-queue-items", 20), queue)


def together(q, *requests):
    return send_together(q.stack, q.path, *requests)


def test_puts_share_a_call(q):
    once = {"HTTP_IDEMPOTENCY_KEY": "k"}
    replies, calls = together(
        q,
        *[("items", {"key": "once"}, once)] * 2,
        ("items", {"key": "other"}, once),
        ("items", [{"key": "a", "version": 2}, {"key": "b", "value": "v" * KIB}]),
        ("items", [{"key": "a", "version": 1}, {"key": "b", "value": 1, "priority": 3}]),
    )
    assert calls == 1
    assert [reply.json.get("results", reply.status) for reply in replies] == [
        *(["added"], ["added"], 422),
        *(["added", "added"], ["stale", "replaced"]),
    ]
    assert keys(q.take()) == ["b", "once", "a"] and "values" not in q.stored()


def test_acks_and_claims_share_a_call_and_so_do_takes(q):
    q.put_all(numbered(7))
    first, second = (item["lease"] for item in q.claim(max=2))
    replies, calls = together(
        q,
        ("ack", {"leases": [first, "junk"]}),
        ("claim", {"max": 2, "ack": [first, second], "outputs": [1, 2], "holder": "me"}),
        ("claim", {"max": 2, "leaseMs": 5000000}),
        ("take", {"max": 9}),
        ("take", {}),
    )
    assert calls == 2
    replies[0].expect(results=["done", "lost"])
    replies[1].expect(acked=["lost", "done"])
    delivered = [[item["value"] for item in reply["items"]] for reply in replies[1:]]
    assert delivered == [[2, 3], [4, 5], [6], []]
    assert [item.get("holder") for item in q.walk()] == ["me", "me", None, None]
    assert [item["leaseEndsInMs"] for item in q.walk()] == [30000, 30000, 5000000, 5000000]
    assert q.ack(*replies[1]["items"], *replies[2]["items"]) == ["done"] * 4
    assert (q.output("k000000").status, q.output("k000001")["output"]) == (404, 2)


@pytest.mark.parametrize("limit", [{"maxLeased": 3}, {"rate": {"max": 3, "perMs": 60000}}])
def test_limits_hold_over_the_claims_of_one_call(q, limit):
    q.set(**limit)
    q.put_all(numbered(9))
    replies, _ = together(q, *[("claim", {"max": 2})] * 3)
    assert [len(reply["items"]) for reply in replies] == [2, 1, 0]


def test_claims_too_large_for_one_reply_lose_nothing(q):
    q.put_all(numbered(6, value="v" * 30 * KIB))
    replies, _ = together(q, *[("claim", {"max": 2})] * 3)
    items = [item for reply in replies for item in reply["items"]]
    assert sorted(keys(items)) == keys(numbered(6)) and {item["attempt"] for item in items} == {1}


def test_only_the_put_that_does_not_fit_is_refused(q):
    replies, _ = together(
        q, ("items", {"key": "a"}), ("items", numbered(20)), ("items", {"key": "b"})
    )
    assert [reply.status for reply in replies] == [200, 507, 200]
    assert keys(q.take()) == ["a", "b"]


@pytest.mark.parametrize("junk, code", [("junk", "damaged_data"), ("\x04", "newer_data")])
def test_only_the_requests_that_reach_a_bad_record_fail(q, junk, code):
    q.put_all([{"key": "bad"}, {"key": "good"}])
    bad, good = (item["lease"] for item in q.claim())
    q.redis.hset(q.redis_key("items"), "bad", junk)
    replies, _ = together(
        q,
        *(("ack", {"leases": [lease]}) for lease in (bad, good)),
        *(("items", {"key": key}) for key in ("bad", "new")),
    )
    assert [r.json.get("code") or r["results"] for r in replies] == [
        code,
        ["done"],
        code,
        ["added"],
    ]


def test_claims_that_outgrow_their_call_do_not_read_all_their_values_first(q):
    q.put_all(numbered(16, value="v" * 100 * KIB))
    before = q.stack.redis.calls("hget")
    replies, _ = together(q, *[("claim", {})] * 16)
    assert [len(reply["items"]) for reply in replies] == [1] * 16
    assert q.stack.redis.calls("hget") - before == 16
