"""Puts without a key, for which the queue makes one."""

import uuid

import pytest
from queues import Queue, b64, keys
from together import send_together

SAME = [{"value": "same"}]


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def put(q, items, once=None):
    return q.api.post(f"{q.path}/items", items, headers={"Idempotency-Key": once} if once else {})


def test_every_job_runs_under_the_key_that_its_put_was_told(q):
    made = [key for size in (1000, 1, 1) for key in put(q, SAME * size).expect()["keys"]]
    assert len(set(made)) == 1002
    assert keys(q.take() + q.take()) == made


def test_keys_are_uuids_that_sort_by_time_even_within_a_millisecond(timed, queue):
    q, made = Queue(timed, queue), []
    for wait_ms in 0, 0, 1, 1000:
        timed.clock.advance(wait_ms)
        made += put(q, SAME * 300).expect()["keys"]
        last = uuid.UUID(made[-1])
        assert (str(last), last.version, last.int >> 80) == (made[-1], 7, timed.clock.now_ms)
    assert made == sorted(set(made)) == keys(q.walk())


def test_the_reply_to_a_mixed_batch_has_a_key_for_each_item(q):
    given = [{"key": "a"}, {"key": 42}, {"keyBase64": b64(b"\xff")}, {"key": "a", "ifAbsent": True}]
    reply = put(q, [{"value": None}, *given, {"valueBase64": "YQ==", "group": "g", "priority": 1}])
    first, *middle, last = reply.expect(results=["added"] * 4 + ["skipped", "added"])["keys"]
    assert middle == ["a", "42", None, "a"]
    q.item(first).expect(value=None)
    q.item(last).expect(valueBase64="YQ==", group="g", priority=1)
    assert "keys" not in put(q, given).expect().json


def test_a_generated_key_is_a_key_like_any_other(q):
    (key,) = put(q, SAME).expect()["keys"]
    assert q.put(key, "changed") == "replaced"
    q.settle("ack", q.claim(), outputs=["result"])
    q.output(key).expect(state="done", output="result")


def test_a_repeat_gives_the_same_keys_on_any_host_and_even_if_redis_is_full(private_stack):
    q = Queue(private_stack())
    other_host = Queue(private_stack(redis=q.stack.redis))
    batch = [*SAME, {"key": "a"}, *SAME]
    first = put(q, batch, "once").expect().json
    assert keys(q.take()) == first["keys"]
    assert put(other_host, batch, "once").json == first
    put(q, [{"key": first["keys"][0], **SAME[0]}, *batch[1:]], "once").expect(422)
    q.redis.config_set("maxmemory", 1)
    assert put(q, batch, "once").json == first
    put(q, batch, "another").problem(507, "full")
    q.counts().expect(ready=0, puts=3)


def test_a_put_whose_answer_was_lost_learns_its_keys_by_a_repeat(relayed):
    q = Queue(relayed)
    q.put("so that Redis has the script")
    q.take()
    relayed.relay.links[0].drop_next_reply()
    put(q, SAME * 2, "once").problem(503, "outcome_unknown")
    relayed.clock.run(2000)  # time to reconnect
    assert put(q, SAME * 2, "once").expect()["keys"] == keys(q.take())


def test_puts_that_share_a_call_get_their_own_keys_and_repeats_the_same(timed, queue):
    q, once = Queue(timed, queue), ("items", SAME * 2, {"HTTP_IDEMPOTENCY_KEY": "k"})
    replies, calls = send_together(
        timed, q.path, once, ("items", SAME), once, ("items", {"key": "a"}), ("items", SAME)
    )
    first, second, repeat, keyed, last = (reply.expect().json.get("keys") for reply in replies)
    assert (calls, repeat, keyed) == (1, first, None)
    assert keys(q.take()) == [*first, *second, "a", *last]
