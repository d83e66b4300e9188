"""Idempotency-Key and ifSeq, on both routes that append."""

import base64
import hashlib

import pytest
from boards import append, at_once, data, expect_unused, expire, info, key, poll

REPLAYED = "Idempotent-Replayed"


def change(value):
    return {"key": "a", "value": value}


def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()[:16]).decode()[:22]


@pytest.fixture(params=["events", "state"])
def write(request, api, board):
    def post(body, once=None, **query):
        headers = {} if once is None else {"Idempotency-Key": once}
        return api.post(f"/boards/{board}/{request.param}", body, headers=headers, **query)

    return post


def test_a_repeat_stores_nothing_and_gets_the_first_answer(api, board, write):
    first = write([change(1), change(2)], once="k").expect(201)
    write(change(3))
    repeat = write([change(1), change(2)], once="k").expect(201)
    assert repeat.json == first.json
    assert (first.headers[REPLAYED], repeat.headers[REPLAYED]) == (None, "true")
    assert data(poll(api, board)) == [change(1), change(2), change(3)]


def test_the_same_objects_in_another_form_are_a_repeat(write):
    write('[{"key":"a","value":1},{"key":"a","value":2}]', once="k")
    repeat = write('\ufeff{ "key": "a", "value": 1 }\r\n{ "key": "a", "value": 2 }\r\n', once="k")
    assert repeat.expect(201, seq=0).headers[REPLAYED] == "true"


@pytest.mark.parametrize("other", [[change(1)], [change(2), change(1)], [change(1), change(3)]])
def test_the_same_key_with_other_objects_is_refused(api, board, write, other):
    write([change(1), change(2)], once="k")
    write(other, once="k").problem(422, "idempotency_mismatch")
    info(api, board).expect(nextSeq=2)


def test_an_append_does_not_pass_for_a_change_of_state(api, board):
    once = {"Idempotency-Key": "k"}
    append(api, board, change(1), headers=once)
    api.post(f"/boards/{board}/state", change(1), headers=once).problem(422, "idempotency_mismatch")


def test_a_key_belongs_to_one_board(api, new_name):
    for n in range(2):
        reply = append(api, new_name(), {"n": n}, headers={"Idempotency-Key": "k"})
        assert REPLAYED not in reply.headers


@pytest.mark.parametrize("first, second", [("k", '"k"'), ('"k"', "k")])
def test_a_key_is_the_same_with_and_without_quotes(write, first, second):
    write(change(1), once=first).expect(201, seq=0)
    assert REPLAYED in write(change(1), once=second).expect(201, seq=0).headers


@pytest.mark.parametrize("sent", ["k", '"k"'])
def test_only_the_bare_key_is_stored(stack, board, write, sent):
    write(change(1), once=sent).expect(201)
    redis = stack.redis.client
    assert redis.hkeys(key(stack, board, "replies")) == [digest("k")]
    assert redis.zrange(key(stack, board, "replytimes"), 0, -1) == [digest("k")]


def test_a_key_that_release_1_stored_in_quotes_is_found(stack, board, write):
    write(change(1), once="seed").expect(201)
    redis, replies = stack.redis.client, key(stack, board, "replies")
    redis.hset(replies, digest('"k"'), redis.hget(replies, digest("seed")))
    assert REPLAYED in write(change(1), once='"k"').expect(201, seq=0).headers
    write(change(2), once='"k"').problem(422, "idempotency_mismatch")
    assert not redis.hexists(replies, digest("k"))


def test_keys_are_compared_exactly(write):
    keys = ["k", "K", '"k', '""', '"k""', "k k", "%s", "{k}", "é", "x" * 200]
    for _ in range(2):
        assert [write(change(1), once=once)["seq"] for once in keys] == list(range(len(keys)))


def test_a_key_has_a_bounded_length(api, board, write):
    write(change(1), once="x" * 4000).problem(400, "invalid_argument", "Idempotency-Key")
    expect_unused(api, board)


def test_a_key_is_remembered_for_ten_minutes_though_the_events_expire(stack, api, board, write):
    write(change(1), once="k")
    for suffix in ("replies", "replytimes"):
        assert 540 < stack.redis.client.ttl(key(stack, board, suffix)) <= 660
    expire(stack, board)
    assert write(change(1), once="k").expect(201, seq=0).headers[REPLAYED] == "true"
    info(api, board).expect(nextSeq=1, count=0)


def test_a_busy_board_forgets_keys_older_than_ten_minutes(stack, board, write):
    write(change(1), once="old")
    write(change(1), once="older")
    redis, times = stack.redis.client, key(stack, board, "replytimes")
    for member in redis.zrange(times, 0, -1):
        redis.zincrby(times, -601_000, member)
    write(change(2), once="old").expect(201, seq=2)
    assert redis.zcard(times) == redis.hlen(key(stack, board, "replies")) == 1


def test_only_successes_are_remembered(write):
    write(change(1), once="k", ifSeq=5).problem(409, "seq_conflict")
    write("{", once="k").problem(400, "invalid_json")
    assert REPLAYED not in write(change(2), once="k").expect(201, seq=0).headers


def test_if_seq(stack, api, board, write):
    write(change(1), ifSeq=1).problem(409, "seq_conflict").expect(409, nextSeq=0)
    write([change(1), change(2)], ifSeq=0).expect(201, nextSeq=2)
    for wrong in (0, 1, 3):
        write(change(9), ifSeq=wrong).problem(409, "seq_conflict").expect(409, nextSeq=2)
    assert data(poll(api, board)) == [change(1), change(2)]
    expire(stack, board)
    write(change(3), ifSeq=2).expect(201, seq=2)


def test_if_seq_is_a_number(api, board, write):
    for wrong in ("", -1, "now", "0.0", 2**64):
        write(change(1), ifSeq=wrong).problem(400, "invalid_argument", "ifSeq")
    expect_unused(api, board)


def test_the_key_is_checked_before_if_seq(write):
    write(change(1), once="k", ifSeq=0).expect(201)
    assert write(change(1), once="k", ifSeq=0).expect(201, seq=0).headers[REPLAYED] == "true"
    write(change(2), once="k", ifSeq=0).problem(422, "idempotency_mismatch")


def test_racing_repeats_are_stored_once(api, board, write):
    rounds = at_once(8, lambda _: [write(change(n), once=f"k{n}").expect(201) for n in range(15)])
    for n, replies in enumerate(zip(*rounds)):
        assert {reply["seq"] for reply in replies} == {n}
        assert sum(REPLAYED not in reply.headers for reply in replies) == 1
    assert data(poll(api, board)) == [change(n) for n in range(15)]


def test_of_racing_writers_one_wins_each_number(api, board, write):
    rounds = at_once(8, lambda me: [write(change(me), ifSeq=n).status for n in range(15)])
    winners = [statuses.index(201) for statuses in zip(*rounds)]
    assert all(sorted(statuses) == [201] + [409] * 7 for statuses in zip(*rounds))
    assert data(poll(api, board)) == [change(winner) for winner in winners]
