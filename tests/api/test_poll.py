"""Appending to one board, and reading it without waiting."""

import json
import re

import pytest
from boards import append, at_once, data, follow, head, info, key, keys_of, numbered, poll, seqs
from boards import expect_reload, expect_unused, query_of

from harness import Clock


def test_an_event_comes_back_numbered_and_timed(timed, board):
    api = timed.api
    assert append(api, board, {"hello": "world"}).json == {"seq": 0, "count": 1, "nextSeq": 1}
    reply = poll(api, board)
    assert set(reply.json) == {"ready", "next", "pleaseWait", "pleaseReload", "events"}
    (event,) = reply["events"]
    assert list(event) == ["seq", "time", "cursor", "data"]
    assert (event["seq"], event["data"]) == (0, {"hello": "world"})
    assert event["time"] == timed.clock.now_ms
    assert re.fullmatch("1-[0-9a-z]+", event["cursor"])
    assert reply["next"] == f"/boards/{board}/events?from={event['cursor']}"


def test_the_two_fixed_keys_are_a_lasting_counter_and_an_expiring_list(timed, board):
    api, redis = timed.api, timed.redis.client
    append(api, board, numbered(3))
    counter, events = key(timed, board, "seq"), key(timed, board, "events")
    assert (redis.get(counter), redis.ttl(counter)) == ("3", -1)
    assert [json.loads(text) for text in redis.lrange(events, 0, -1)] == poll(api, board)["events"]
    assert redis.pttl(events) == 50_000


def test_an_unused_board_reads_as_empty(api, board):
    reply = poll(api, board)
    assert data(reply) == []
    append(api, board, numbered(2))
    assert data(api.get(reply["next"])) == numbered(2)


@pytest.mark.parametrize(
    "start, first",
    [(None, 0), (0, 0), (3, 3), (5, 5), ("now", 5), (-2, 3), (-5, 0), (-999, 0)],
)
def test_from(api, board, start, first):
    append(api, board, numbered(2))
    append(api, board, numbered(2, 5)).expect(201, seq=2, count=3, nextSeq=5)
    reply = poll(api, board, from_=start)
    assert data(reply) == numbered(first, 5)
    append(api, board, {"n": 5})
    assert data(api.get(reply["next"])) == numbered(5, 6)


def test_every_events_cursor_resumes_after_it(api, board):
    append(api, board, numbered(3))
    append(api, board, numbered(3, 5))
    for event in poll(api, board)["events"]:
        assert data(poll(api, board, from_=event["cursor"])) == numbered(event["seq"] + 1, 5)


@pytest.mark.parametrize("route", ["events", "poll-url", "stream"])
def test_a_malformed_cursor_is_refused(api, board, route):
    cursors = ["soon", "-", "--1", "1-", "1.5", "1-a-b", "1-a!", "-1-a", "1,2", "1e3", "9" * 30]
    for cursor in (*cursors, "1-" + "z" * 40, "undefined", "NaN", ""):
        api.get(f"/boards/{board}/{route}", from_=cursor).problem(400, "invalid_cursor")


def test_limit_pages_without_a_pause_until_the_head(api, board):
    append(api, board, numbered(6))
    first = poll(api, board, limit=3)
    assert (data(first), first["pleaseWait"]) == (numbered(3), 0)
    second = api.get(first["next"])
    assert data(second) == numbered(3, 6) and second["pleaseWait"] > 0


def test_the_default_limit_is_1000(api, board):
    append(api, board, numbered(1000))
    append(api, board, {"n": 1000})
    assert len(poll(api, board).expect(pleaseWait=0)["events"]) == 1000


def test_next_keeps_the_other_parameters(api, board):
    append(api, board, {})
    url = poll(api, board, from_=-1, limit=7, waitMs=9, _=123)["next"]
    assert query_of(url) == {"from": head(api, board), "limit": "7", "waitMs": "9"}


def test_please_wait_is_a_jittered_integer_that_grows_while_a_board_is_idle(timed, new_name):
    board = new_name("long")
    append(timed.api, board, {})
    for later_ms, least, most in [(0, 200, 300), (3000, 800, 1200), (60_000, 4000, 5000)]:
        timed.clock.advance(later_ms)
        waits = {poll(timed.api, board, from_="now")["pleaseWait"] for _ in range(20)}
        assert all(type(wait) is int and least <= wait <= most for wait in waits), waits
        assert len(waits) > 1, "no jitter"


def test_please_wait_stays_within_a_quarter_of_the_ttl(api, new_name):
    board = new_name("brief")
    for start in ("now", 99):
        assert all(0 < poll(api, board, from_=start)["pleaseWait"] <= 250 for _ in range(20))


def test_racing_writers_get_every_number_once_and_batches_stay_together(api, board):
    def write(writer):
        return [append(api, board, [{"by": writer, "round": n}] * 3)["seq"] for n in range(15)]

    firsts = at_once(8, write)
    events = follow(api, f"/boards/{board}/events", 360)
    assert seqs(events) == list(range(360))
    for writer, numbers in enumerate(firsts):
        for n, first in enumerate(numbers):
            assert [events[first + i]["data"] for i in range(3)] == [{"by": writer, "round": n}] * 3


def test_poll_url_is_bare_text_that_starts_now(api, board):
    append(api, board, {"n": 0})
    reply = api.get(f"/boards/{board}/poll-url").expect(200)
    assert reply.headers.get_content_type() == "text/plain"
    assert reply.text == f"/boards/{board}/events?from={head(api, board)}"
    append(api, board, {"n": 1})
    assert data(api.get(reply.text)) == numbered(1, 2)


def test_poll_url_resolves_from_and_passes_on_the_rest_without_waiting(api, board):
    append(api, board, numbered(4))
    url = api.get(f"/boards/{board}/poll-url", from_=-2, limit=9, waitMs=55000).text
    append(api, board, {"n": 4})
    assert {"limit": "9", "waitMs": "55000"}.items() <= query_of(url).items()
    assert data(api.get(url)) == numbered(2, 5)
    assert api.get(f"/boards/{board}/poll-url", waitMs=55000).status == 200


def test_poll_url_does_not_hide_a_loss(api, new_name):
    board = new_name("small")
    append(api, board, numbered(5))
    append(api, board, numbered(5, 8))
    expect_reload(api.get(api.get(f"/boards/{board}/poll-url", from_=1).expect().text), "expired")


def test_the_page_embeds_its_boards_first_poll_url(api, board):
    append(api, board, {})
    page = api.get("/", board=board).expect(200)
    assert f"/boards/{board}/events?from={head(api, board)}" in page.text


def test_board_info(timed, board):
    api = timed.api
    empty = dict(board=board, firstSeq=0, nextSeq=0, count=0, cursor="0", expiresInMs=None)
    assert info(api, board).json == {**empty, "finite": False, "closed": False}
    append(api, board, numbered(3))
    last = poll(api, board)["events"][-1]
    reply = info(api, board).expect(firstSeq=0, nextSeq=3, count=3, cursor=last["cursor"])
    assert reply["expiresInMs"] == 50_000


@pytest.mark.parametrize("purge", [None, False])
def test_delete_drops_the_events_as_if_they_had_expired(api, board, purge):
    api.post(f"/boards/{board}/state", [{"key": "a", "value": 1}] * 2).expect(201)
    behind, current = (event["cursor"] for event in poll(api, board)["events"])
    assert api.delete(f"/boards/{board}", purge=purge).expect(204).body == b""
    info(api, board).expect(firstSeq=2, nextSeq=2, count=0, cursor=current)
    api.get(f"/boards/{board}/state").expect(state={"a": 1})
    expect_reload(poll(api, board, from_=behind), "expired")
    append(api, board, {"n": 2}).expect(201, seq=2)
    assert data(poll(api, board, from_=current)) == numbered(2, 3)


def test_purge_removes_every_key(stack, api, board):
    guard = {"Idempotency-Key": "once"}
    api.post(f"/boards/{board}/state", {"key": "a", "value": 1}, headers=guard).expect(201)
    api.delete(f"/boards/{board}", purge="perhaps").problem(400, "invalid_argument", "purge")
    assert set(keys_of(stack, board)) >= {key(stack, board, "events"), key(stack, board, "state")}
    api.delete(f"/boards/{board}", purge=True).expect(204)
    assert keys_of(stack, board) == []
    expect_unused(api, board)


def test_a_request_is_one_round_trip_to_redis_on_a_connection_that_lasts(private_stack):
    stack = private_stack(clock=Clock())

    def converse():
        append(stack.api, "57", numbered(3))
        for path in ("/events", "/poll-url", "/state", ""):
            stack.api.get(f"/boards/57{path}").expect(200)
        connections = stack.redis.client.info("stats")["total_connections_received"]
        return stack.redis.calls("eval", "evalsha"), connections

    scripts, connections = converse()
    assert converse() == (scripts + 5, connections)


@pytest.mark.parametrize("cap", [("--max-events", 7), ("--max-board-bytes", "2K"), ()], ids=str)
def test_appends_that_arrive_together_each_get_their_own_answer(timed_stack, board, running, cap):
    """A worker that was paused finds them all at once, and sends the plain ones as one."""
    stack = timed_stack(*cap)
    batches = [[{"by": n, "pad": "x" * 100}] * (1 + n % 5) for n in range(40)]
    peers = [running(stack.fastcgi()) for _ in batches]
    for peer in peers:
        peer.request("GET", f"/boards/{board}").expect(200)
    with stack.tidings.paused():
        for n, peer in enumerate(peers):
            body, once = "{" if n == 7 else batches[n], "k" if n == 9 else None
            peer.send("POST", f"/boards/{board}/events", body, HTTP_IDEMPOTENCY_KEY=once)
    peers.pop(7).reply().problem(400, "invalid_json")
    del batches[7]

    log = {}
    for peer, batch in zip(peers, batches):
        reply = peer.reply().expect(201, count=len(batch))
        log.update(zip(range(reply["seq"], reply["nextSeq"]), batch))
    assert sorted(log) == list(range(sum(map(len, batches))))
    kept = poll(stack.api, board)["events"]
    assert kept[-1]["seq"] == len(log) - 1 and len(kept) in (range(7, 12) if cap else [len(log)])
    assert all(event["data"] == log[event["seq"]] for event in kept)
