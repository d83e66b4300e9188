"""Keys of the state that expire."""

import pytest
from boards import LONG_WAIT, append, at_once, close, create, data, head, info, key, poll
from boards import hold_at_rest, is_still_held, set_state, state_of

from harness.manual import run_examples

HOUR = 3_600_000


def gone(name):
    return {"key": name, "value": None}


def make_due(stack, board, *names):
    """As if their time had passed, with nobody reading."""
    stack.redis.client.zadd(key(stack, board, "deadlines"), dict.fromkeys(names, 1), xx=True)


def test_readers_of_every_kind_hear_of_an_expiry_once(timed, board, new_name):
    stack, api = timed, timed.api
    set_state(api, board, {"ann/tab": 1}, ttlMs=1000).expect(201, count=1)
    cursor = head(api, board)
    with api.stream(f"/boards/{board}/stream", from_=cursor) as stream:
        several = {"boards": f"{new_name()},{board}", "from_": f"0,{cursor}", "waitMs": LONG_WAIT}
        polls = [hold_at_rest(stack, board, from_=cursor) for _ in range(4)]
        polls.append(api.send("GET", "/events", **several))
        stack.tidings.hooks.wait_until_at("hold_rests", 6)
        stack.clock.advance(999)
        assert is_still_held(stack)
        stack.clock.advance(1)
        assert [data(each.reply()) for each in polls] == [[gone("ann/tab")]] * 5
        assert stream.events(1)[0]["data"] == gone("ann/tab")
    assert '{"key":"ann/tab","value":null}' in poll(api, board).text
    first, last = poll(api, board)["events"]
    assert first["data"] == {"key": "ann/tab", "value": 1}
    assert last["time"] - first["time"] == 1000
    assert not stack.redis.client.exists(key(stack, board, "state"), key(stack, board, "deadlines"))


def test_a_waiting_reader_hears_of_a_deadline_that_came_without_an_event(timed, new_name):
    api, board = timed.api, new_name("long")
    set_state(api, board, {"ann": 1}, ttlMs=HOUR)
    held = hold_at_rest(timed, board)
    set_state(api, board, {"ann": 1}, ttlMs=1000.4).expect(201, count=0)
    timed.clock.advance(1000)
    assert data(held.reply()) == [gone("ann")]


@pytest.mark.parametrize("path", ["events", "state"])
def test_the_first_of_a_crowd_to_read_announces_it(stack, api, board, path):
    set_state(api, board, {"ann": 1, 'b"\\/o\nb': 2, "cy": 3}, ttlMs=HOUR)
    make_due(stack, board, "ann", 'b"\\/o\nb')
    replies = at_once(8, lambda _: api.get(f"/boards/{board}/{path}").expect(200))
    info(api, board).expect(nextSeq=5)
    assert all(reply.json.get("state") == {"cy": 3} or len(data(reply)) == 5 for reply in replies)
    assert data(poll(api, board, from_=3)) == [gone("ann"), gone('b"\\/o\nb')]


def test_renewing_appends_nothing_and_moves_the_deadline(stack, api, board):
    set_state(api, board, {"ann": {"typing": False}}, ttlMs=60_000)
    deadline = stack.redis.client.zscore(key(stack, board, "deadlines"), "ann")
    renewal = set_state(api, board, {"ann": {"typing": False}}, ttlMs=HOUR)
    assert renewal.expect(201).json == {"seq": 1, "count": 0, "nextSeq": 1}
    assert stack.redis.client.zscore(key(stack, board, "deadlines"), "ann") > deadline + 60_000
    set_state(api, board, {"ann": {"typing": True}}, ttlMs=HOUR).expect(201, seq=1, count=1)


def test_a_batch_appends_only_what_is_not_a_renewal_and_is_replayed_so(api, board):
    set_state(api, board, {"ann": 1}, ttlMs=HOUR)
    changes = [("ann", 1), ("bob", 1), ("bob", 1), ("ann", 2), ("ann", 1)]
    batch = [{"key": name, "value": value, "ttlMs": HOUR} for name, value in changes]
    for _ in range(2):
        reply = api.post(f"/boards/{board}/state", batch, headers={"Idempotency-Key": "k"})
        reply.expect(201, seq=1, count=3, nextSeq=4, renewed=[0, 2])


@pytest.mark.parametrize("value", [1, None])
def test_a_write_without_a_ttl_ends_the_old_one(stack, api, board, value):
    set_state(api, board, {"ann": 1, "bob": 1}, ttlMs=HOUR)
    set_state(api, board, {"ann": value}).expect(201, count=1)
    assert stack.redis.client.zrange(key(stack, board, "deadlines"), 0, -1) == ["bob"]


def test_renewing_too_late_is_leaving_and_coming_back(stack, api, board):
    crowd = [f"{n}" for n in range(1500)]
    for names in (crowd[:1000], crowd[1000:], ["zoe"]):
        set_state(api, board, dict.fromkeys(names, 1), ttlMs=HOUR)
    make_due(stack, board, *crowd, "zoe")
    reply = set_state(api, board, {"zoe": 1}, ttlMs=HOUR).expect(201, count=1)
    assert data(poll(api, board, from_=reply["seq"] - 1, limit=2))[0] == gone("zoe")
    assert state_of(api, board) == {"zoe": 1}
    info(api, board).expect(nextSeq=1501 * 2 + 1)


@pytest.mark.parametrize("size", [1, 100], ids=["small", "large"])
def test_no_read_shows_a_key_that_is_due_however_many_are(stack, api, new_name, size):
    board = new_name("small")  # It keeps five events, so five keys expire at a time.
    names = [f"{n}" for n in range(20)]
    for name in [*names, "stays"]:
        set_state(api, board, {name: "x" * 100 * size}, ttlMs=HOUR)
    make_due(stack, board, *names)
    assert list(state_of(api, board)) == ["stays"]


def test_a_plain_poll_is_told_to_come_back_in_time(timed, board):
    set_state(timed.api, board, {"ann": 1}, ttlMs=1000)
    url = poll(timed.api, board)["next"]
    for wait_ms, heard in [(0, []), (999, []), (1, [gone("ann")])]:
        timed.clock.advance(wait_ms)
        reply = timed.api.get(url)
        assert reply["pleaseWait"] <= 1500 and data(reply) == heard


def test_on_a_closed_board_a_key_goes_without_an_event(stack, api, board):
    create(api, board)
    set_state(api, board, {"ann": 1}, ttlMs=HOUR)
    close(api, board)
    make_due(stack, board, "ann")
    assert state_of(api, board) == {}
    assert len(data(poll(api, board).expect(closed=True))) == 1
    set_state(api, board, {"ann": 1}, ttlMs=HOUR).problem(409, "closed")


def test_keys_expire_though_redis_is_full(private_stack):
    stack = private_stack()
    set_state(stack.api, "room", {"ann": 1}, ttlMs=HOUR)
    make_due(stack, "room", "ann")
    stack.redis.client.config_set("maxmemory", 1)
    assert data(poll(stack.api, "room", from_=1)) == [gone("ann")]


@pytest.mark.parametrize("ttl", [0, 999, -1000, 24 * HOUR + 1, "5000", True, [5000]])
def test_a_ttl_is_from_a_second_to_a_day(api, board, ttl):
    append(api, board, {})
    set_state(api, board, {"ann": 1}, ttlMs=ttl).problem(400, "invalid_argument", "ttlMs")
    set_state(api, board, {"ann": 1}, ttlMs=24 * HOUR).expect(201, seq=1)
    set_state(api, board, {"ann": 1}, ttlMs=None).expect(201, seq=2)


def test_the_manuals_examples(timed, board):
    run_examples("state.md", timed, names={"kanban": board})
