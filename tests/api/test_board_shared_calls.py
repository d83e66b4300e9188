"""Appends that go to Redis in one call: each has the answer that it would have alone."""

import pytest
from boards import data, poll
from together import send_together
from tokens import SECRET, mint

from harness import Clock

REPLAYED = "Idempotent-Replayed"


def keyed(key, body, **params):
    return "events", body, {"HTTP_IDEMPOTENCY_KEY": key, **params}


def outcomes(replies):
    return [each.json.get("code") or (each["seq"], each["count"]) for each in replies]


@pytest.mark.parametrize("kind", ["ordinary", "forgotten", "finite"])
def test_appends_with_keys_share_a_call_and_each_is_remembered(timed_stack, board, kind):
    stack = timed_stack(*(["--forget", "*=1h"] if kind == "forgotten" else []))
    if kind == "finite":
        stack.api.put(f"/boards/{board}", {}).expect(201)
    stack.api.post(f"/boards/{board}/events", {"n": 0}, headers={"Idempotency-Key": "old"}).expect(
        201
    )
    requests = [
        keyed("one", [{"n": 1}, {"n": 2}]),
        keyed("old", {"n": 0}),
        keyed("old", {"n": "other"}),
        keyed("two", {"n": 3}),
        keyed("two", {"n": 3}),
        keyed("two", {"n": "other"}),
        keyed("three", {"n": 4}),
    ]
    mismatch = "idempotency_mismatch"
    wanted = [(1, 2), (0, 1), mismatch, (3, 1), (3, 1), mismatch, (4, 1)]
    replies, calls = send_together(stack, f"/boards/{board}", *requests)
    # A first call finds that the board is finite, and the second is a durable write.
    assert (outcomes(replies), calls) == (wanted, 2 if kind == "finite" else 1)
    assert [n for n, reply in enumerate(replies) if reply.headers[REPLAYED]] == [1, 4]

    assert outcomes(send_together(stack, f"/boards/{board}", *requests)[0]) == wanted
    alone = stack.api.post(
        f"/boards/{board}/events", {"n": 4}, headers={"Idempotency-Key": "three"}
    )
    assert (alone["seq"], alone.headers[REPLAYED]) == (4, "true")
    assert data(poll(stack.api, board)) == [{"n": n} for n in range(5)]

    stack.clock.advance(600_000)
    again, _ = send_together(stack, f"/boards/{board}", requests[0], requests[-1])
    assert outcomes(again) == [(5, 2), (7, 1)]


def test_members_share_a_call_and_keep_their_names_and_keys(private_stack, board):
    stack = private_stack(clock=Clock(), secret=SECRET)
    stack.api = stack.api.with_token(mint("admin"))
    tokens = [
        mint(f"member:{board}", sub="ann"),
        mint(f"append:{board}"),
        mint(f"member:{board}", sub="bob"),
    ]
    for token in tokens[::2]:
        poll(stack.api.with_token(token), board)  # so that the worker knows them to be unrevoked
    stack.settle()
    requests = [keyed("k", {}, HTTP_AUTHORIZATION=f"Bearer {token}") for token in tokens]
    replies, calls = send_together(stack, f"/boards/{board}", *requests)
    assert (outcomes(replies), calls) == ([(0, 1), (1, 1), (2, 1)], 1)
    assert [event.get("by") for event in poll(stack.api, board)["events"]] == ["ann", None, "bob"]


@pytest.mark.parametrize("has_keys", [True, False])
def test_a_finite_board_takes_those_that_fit(timed_stack, board, has_keys):
    stack = timed_stack("--max-board-bytes", "512K")
    stack.api.put(f"/boards/{board}", {}).expect(201)
    for size in (250_000, 250_000):
        stack.api.post(f"/boards/{board}/events", {"text": "x" * size}).expect(201)
    bodies = [{"text": "x" * size} for size in (15_000, 15_000, 1)]
    requests = [keyed(str(n), body)[: 2 + has_keys] for n, body in enumerate(bodies)]
    assert outcomes(send_together(stack, f"/boards/{board}", *requests)[0]) == [
        (2, 1),
        "full",
        (3, 1),
    ]


def test_a_repeat_is_answered_among_those_that_a_full_redis_refuses(private_stack, board):
    stack = private_stack(clock=Clock())
    stack.api.post(f"/boards/{board}/events", {}, headers={"Idempotency-Key": "old"}).expect(201)
    stack.redis.client.config_set("maxmemory", 1)
    replies, _ = send_together(stack, f"/boards/{board}", keyed("new", {}), keyed("old", {}))
    assert outcomes(replies) == ["full", (0, 1)]
