"""A board's state: the latest value of each key, in step with its events."""

import random

import pytest
from boards import KIB, append, at_once, data, expect_unused, expire, head, info, key, poll


def put(api, board, changes, **options):
    """Posts a dict of changes as one batch."""
    batch = [{"key": name, "value": value} for name, value in changes.items()]
    return api.post(f"/boards/{board}/state", batch, **options)


def read(api, board, **query):
    return api.get(f"/boards/{board}/state", **query).expect(200)


def applied(state, events):
    changed = {**state, **{event["data"]["key"]: event["data"]["value"] for event in events}}
    return {name: value for name, value in changed.items() if value is not None}


def test_an_unused_board_has_an_empty_state(api, board):
    expected = {"state": {}, "cursor": "0", "next": f"/boards/{board}/events?from=0"}
    assert read(api, board).json == expected


def test_the_latest_value_wins_and_null_deletes(api, board):
    batch = [{"key": k, "value": v} for k, v in [("a", 1), ("b", 2), ("a", 3), ("b", None)]]
    api.post(f"/boards/{board}/state", batch).expect(201, seq=0, count=4, nextSeq=4)
    put(api, board, {"never there": None}).expect(201)
    read(api, board).expect(state={"a": 3}, cursor=head(api, board))
    assert data(poll(api, board, limit=4)) == batch


def test_every_value_but_null_is_kept(api, board):
    values = dict(zip("abcdefg", [False, 0, "", [], {}, "null", [None]]))
    put(api, board, values).expect(201)
    read(api, board).expect(state=values)


def test_values_come_back_as_written(api, board):
    body = r'{ "value": {"z": 1.10, "key": "\ud800 \u00e9", "value": null}, "key": "a" }'
    api.post(f"/boards/{board}/state", body).expect(201)
    assert r'{"a":{"z":1.10,"key":"\ud800 \u00e9","value":null}}' in read(api, board).text


def test_keys_are_any_text(api, board):
    names = ['"', "\\", "a\nb", "a\0b", "a\0c", "😀", "%s", "</script>", "__proto__", " ", "A", "a"]
    values = {name: n for n, name in enumerate(names)}
    put(api, board, values).expect(201)
    read(api, board).expect(state=values)


def test_a_key_is_the_same_however_it_is_escaped(api, board):
    body = r'{"key":"é/😀","value":1} {"k\u0065y":"\u00e9\/\ud83d\ude00","value":2}'
    api.post(f"/boards/{board}/state", body).expect(201)
    assert read(api, board).expect(state={"é/😀": 2}).text.count(":1") == 0


@pytest.mark.parametrize(
    "change, mention",
    [
        ('{"value":1}', "key"),
        ('{"key":true,"value":1}', "key"),
        ('{"key":null,"value":1}', "key"),
        (r'{"key":"\udc00","value":1}', "key"),
        (r'{"key":"\ud800","value":1}', "key"),
        ('{"key":"b","key":"c","value":1}', "key"),
        ('{"key":"b"}', "value"),
        ('{"key":"b","vaule":1}', "vaule"),
    ],
)
def test_a_malformed_change_stops_its_whole_batch(api, board, change, mention):
    reply = api.post(f"/boards/{board}/state", '{"key":"a","value":1}' + change)
    reply.problem(400, "invalid_argument", mention)
    read(api, board).expect(state={})
    expect_unused(api, board)


def test_state_outlives_its_events(stack, api, board):
    put(api, board, {"a": 1})
    assert stack.redis.client.ttl(key(stack, board, "state")) == -1
    expire(stack, board)
    reply = read(api, board).expect(state={"a": 1})
    put(api, board, {"b": 2})
    assert data(api.get(reply["next"])) == [{"key": "b", "value": 2}]


def test_a_plain_append_moves_the_cursor_and_leaves_the_state(api, board):
    append(api, board, {"key": "a", "value": 1})
    read(api, board).expect(state={}, cursor=head(api, board))


def test_a_refused_or_replayed_write_leaves_the_state(api, board):
    put(api, board, {"a": 1}, headers={"Idempotency-Key": "k"})
    put(api, board, {"a": 2})
    put(api, board, {"a": 1}, headers={"Idempotency-Key": "k"}).expect(201, seq=0)
    put(api, board, {"a": 3}, ifSeq=0).expect(409)
    read(api, board).expect(state={"a": 2})


def test_wait_ms_only_goes_into_next(api, board):
    assert read(api, board, waitMs=55000)["next"].endswith("waitMs=55000")
    api.get(f"/boards/{board}/state", waitMs=55001).problem(400, "invalid_argument", "waitMs")


def test_state_holds_10000_keys(api, board):
    for thousand in range(10):
        put(api, board, {f"{thousand}.{n}": n for n in range(1000)}).expect(201)
    put(api, board, {"0.0": "changed", "one more": 1}).problem(507, "full")
    info(api, board).expect(nextSeq=10_000)
    put(api, board, {"0.1": "overwritten"}).expect(201)
    put(api, board, {"one more": 1, "0.2": None}).expect(201)
    state = read(api, board)["state"]
    assert (len(state), state["0.0"], state["0.1"]) == (10_000, 0, "overwritten")


def test_state_holds_4_mib(api, board):
    large = "x" * (250 * KIB)
    for _ in range(2):
        put(api, board, {str(n): large for n in range(16)}).expect(201)
    put(api, board, {"one more": large}).problem(507, "full")
    put(api, board, {"0": "smaller"}).expect(201)
    put(api, board, {"one more": large}).expect(201)
    assert len(read(api, board)["state"]) == 17


def test_a_state_plus_the_events_after_it_is_the_later_state(api, board):
    def write_and_read(seed):
        chance, reads = random.Random(seed), []
        for n in range(20):
            changes = {chance.choice("abcde"): chance.choice([None, [seed, n]]) for _ in range(3)}
            put(api, board, changes).expect(201)
            reads.append(read(api, board))
        return reads

    reads = sum(at_once(6, write_and_read), [])
    events = poll(api, board)["events"]
    for reply in reads:
        position = int(reply["cursor"].split("-")[0])
        assert reply["state"] == applied({}, events[:position])
    assert applied(reads[0]["state"], api.get(reads[0]["next"])["events"]) == applied({}, events)


def test_a_key_is_at_most_4_kib_and_a_value_256(api, board):
    longest, largest = "é" * (2 * KIB), "x" * (256 * KIB - len('""'))
    put(api, board, {longest + "x": 1}).problem(413, "too_large", "key")
    put(api, board, {"a": largest + "x"}).problem(413, "too_large", "value")
    put(api, board, {longest: largest}).expect(201)
    read(api, board).expect(state={longest: largest})


def test_a_large_state_and_its_cursor_are_of_one_instant(api, board):
    put(api, board, {f"filler {n}": "x" * KIB for n in range(100)})

    def write_and_read(writer):
        return [put(api, board, {"n": [writer, n]}) and read(api, board) for n in range(15)]

    reads = sum(at_once(6, write_and_read), [])
    events = poll(api, board)["events"]
    for reply in reads:
        assert reply["state"] == applied({}, events[: int(reply["cursor"].split("-")[0])])


@pytest.mark.parametrize("field, text", [(".0", '"0":oops'), (".0", ""), ("other", '"a":1')])
def test_damage_in_a_large_state_is_named(stack, api, board, field, text):
    put(api, board, {f"{n}": "x" * KIB for n in range(100)})
    read(api, board)
    stack.redis.client.hset(key(stack, board, "state"), field, text)
    api.get(f"/boards/{board}/state").problem(500, "damaged_data", key(stack, board, "state"))


def test_a_large_state_is_read_without_the_marks_too(stack, api, board):
    values = {f"{n}": "x" * KIB for n in range(100)}
    put(api, board, values)
    cursor = head(api, board)
    stack.redis.client.delete(key(stack, board, "marks"))
    read(api, board).expect(state=values, cursor=cursor)
