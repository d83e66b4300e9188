"""Keys of the state that expire."""

import pytest
from boards import LONG_WAIT, append, at_once, close, create, data, head, info, key, poll
from boards import expect_reload, hold_at_rest, is_still_held, keys_of, set_state, state_of

from harness.manual import run_examples

MINUTE = 60_000
HOUR = 60 * MINUTE


def gone(name):
    return {"key": name, "value": None}


def suffixes(stack, board):
    return {name.rsplit("-", 1)[1] for name in keys_of(stack, board)}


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
    assert suffixes(stack, board) == {"events", "marks", "seq"}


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


def test_giving_a_lasting_key_a_ttl_is_a_change(stack, api, board):
    set_state(api, board, {"ann": 1})
    set_state(api, board, {"ann": 1}, ttlMs=HOUR).expect(201, count=1)
    assert api.get(f"/boards/{board}/state").text.count('"ann"') == 1
    set_state(api, board, {"ann": 1}).expect(201, count=1)
    assert suffixes(stack, board) == {"events", "marks", "seq", "state"}


def test_the_limits_and_reads_of_a_state_cover_both_kinds_of_key(api, board):
    values = {f"{n}": "x" * 250_000 for n in range(16)}
    for name, value in values.items():
        set_state(api, board, {name: value}, ttlMs=HOUR if int(name) % 2 else None).expect(201)
    for ttl in (HOUR, None):
        set_state(api, board, {"more": values["0"]}, ttlMs=ttl).problem(507, "full")
    set_state(api, board, {"0": values["0"]}, ttlMs=HOUR).expect(201)
    assert state_of(api, board) == values


def test_damage_among_the_expiring_keys_is_named(stack, api, board):
    set_state(api, board, {"topic": 1})
    set_state(api, board, {"ann": 1}, ttlMs=HOUR)
    stack.redis.client.hset(key(stack, board, "presence"), ".ann", '"ann":oops')
    api.get(f"/boards/{board}/state").problem(500, "damaged_data", key(stack, board, "presence"))


@pytest.mark.parametrize("lasting", [{}, {"topic": "tea"}], ids=["alone", "mixed"])
@pytest.mark.parametrize("comes_first", ["poll", "append", "state"])
def test_keys_that_nobody_reads_go_and_old_cursors_reload(timed, board, lasting, comes_first):
    api = timed.api
    set_state(api, board, {"topic": lasting.get("topic")})
    set_state(api, board, {"ann": 1}, ttlMs=1000)
    append(api, board, {})
    cursor = head(api, board)
    timed.clock.advance(11 * MINUTE)
    assert suffixes(timed, board) - {"marks", "seq"} == ({"state"} if lasting else set())
    if comes_first == "append":
        append(api, board, {})
    elif comes_first == "state":
        set_state(api, board, {"topic": lasting.get("topic")}, ttlMs=HOUR).expect(201, count=1)
    for old in (cursor, 3):
        expect_reload(poll(api, board, from_=old), "expired")
    reloaded = api.get(f"/boards/{board}/state").expect(200, state=lasting)
    append(api, board, {"n": 1})
    assert data(api.get(reloaded["next"])) == [{"n": 1}]


def test_a_renewed_key_stays_and_is_announced_to_a_late_reader(timed, board):
    api = timed.api
    set_state(api, board, {"ann": 1}, ttlMs=HOUR)
    cursor = head(api, board)
    for _ in range(3):
        set_state(api, board, {"bob": 1}, ttlMs=1000, ifValue=0).expect(409)
        timed.clock.advance(HOUR - 1)
        set_state(api, board, {"ann": 1}, ttlMs=HOUR).expect(201, count=0)
    timed.clock.advance(HOUR + 10 * MINUTE)
    reply = poll(api, board, from_=cursor)
    assert data(reply) == [gone("ann")]
    timed.clock.advance(24 * HOUR)
    assert data(api.get(reply["next"])) == []


@pytest.mark.parametrize("keyed", [False, True], ids=["plain", "keyed"])
def test_keys_outlast_the_events_that_a_reader_can_come_back_for(timed_stack, board, keyed):
    stack = timed_stack("--ttl", "1h")
    set_state(stack.api, board, {"ann": 1}, ttlMs=1000)
    cursor = head(stack.api, board)
    for n in range(4):
        stack.clock.advance(HOUR - 1)
        append(stack.api, board, {}, headers={"Idempotency-Key": f"{n}"} if keyed else {})
    stack.clock.advance(HOUR - 1)
    assert data(poll(stack.api, board, from_=cursor)) == [{}] * 4 + [gone("ann")]


def test_a_board_that_vanishes_whole_keeps_its_keys_until_then(timed_stack, new_name):
    stack = timed_stack("--forget", "job-*=2h")
    job, finite = new_name("job"), new_name()
    create(stack.api, finite, ttlMs=2 * HOUR)
    for board in (job, finite):
        set_state(stack.api, board, {"ann": 1, "bob": 1}, ttlMs=1000)
        set_state(stack.api, board, {"bob": 1}, ttlMs=24 * HOUR)
    stack.clock.advance(HOUR)
    for board in (job, finite):
        assert data(poll(stack.api, board, from_=2)) == [gone("ann")]
    stack.clock.advance(2 * HOUR + 1)
    assert (suffixes(stack, job), suffixes(stack, finite)) == (set(), {"gone"})


@pytest.mark.parametrize("writes", ["a", "r", "arar"])
def test_keys_go_by_themselves_once_forget_has_been_taken_away(timed_stack, board, writes):
    forgetting, stack = timed_stack("--forget", "*=1m"), timed_stack()
    set_state(forgetting.api, board, {"ann": 1}, ttlMs=HOUR)
    for write in writes:
        if write == "a":
            append(stack.api, board, {})
        else:
            set_state(stack.api, board, {"ann": 1}, ttlMs=HOUR).expect(201)
    stack.clock.advance(HOUR - 1)
    assert state_of(stack.api, board) == {"ann": 1}
    cursor = head(stack.api, board)
    stack.clock.advance(24 * HOUR)
    assert suffixes(stack, board) == {"marks", "seq"}
    expect_reload(poll(stack.api, board, from_=cursor), "expired")


def test_a_key_from_release_1_1_that_is_only_renewed_goes_by_itself(timed, board):
    set_state(timed.api, board, {"ann": 1, "bob": 1})
    deadlines = dict.fromkeys(["ann", "bob"], timed.clock.now_ms + 1000)
    timed.redis.client.zadd(key(timed, board, "deadlines"), deadlines)
    for name, count in ("ann", 0), ("ann", 0), ("bob", 1), ("bob", 0):
        set_state(timed.api, board, {name: 1}, ttlMs=1000).expect(201, count=count)
    timed.clock.advance(24 * HOUR)
    assert suffixes(timed, board) == {"marks", "seq"}


def test_a_key_that_release_1_1_left_keeps_its_deadline(timed, board):
    api, client = timed.api, timed.redis.client
    set_state(api, board, {"ann": 1})
    client.zadd(key(timed, board, "deadlines"), {"ann": timed.clock.now_ms + 1000})
    set_state(api, board, {"bob": 1}, ttlMs=2000)
    timed.clock.advance(24 * HOUR)
    assert data(poll(api, board, from_=2)) == [gone("ann"), gone("bob")]
    assert suffixes(timed, board) == {"events", "marks", "seq"}


@pytest.mark.parametrize("changes", [1, 5], ids=["then only renewed", "changing"])
def test_presence_keeps_no_older_event_past_its_ttl(timed, board, changes):
    api, client = timed.api, timed.redis.client
    append(api, board, {"text": "hello"})
    cursor = head(api, board)
    for n in range(5):
        assert data(poll(api, board))[0] == {"text": "hello"}
        timed.clock.advance(10_000)
        set_state(api, board, {"ann": min(n, changes - 1)}, ttlMs=HOUR).expect(201)
    kept = [{"key": "ann", "value": n} for n in range(changes)]
    assert data(poll(api, board)) == data(poll(api, board, from_=cursor)) == kept
    expect_reload(poll(api, board, from_=0), "expired")
    size = sum(map(len, client.lrange(key(timed, board, "events"), 0, -1)))
    assert client.get(key(timed, board, "marks")).split()[2] == str(size)


def test_an_append_keeps_all_the_events_as_ever(timed, board):
    for n in range(4):
        append(timed.api, board, {})
        timed.clock.advance(20_000)
        set_state(timed.api, board, {"ann": n}, ttlMs=HOUR).expect(201)
        timed.clock.advance(20_000)
    set_state(timed.api, board, {"ann": "last"}, ttlMs=HOUR).expect(201)
    info(timed.api, board).expect(firstSeq=0, count=9)


def test_the_manuals_examples(timed, board):
    run_examples("state.md", timed, names={"kanban": board})
