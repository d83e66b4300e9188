"""`tidings follow`."""

import json
import re

import pytest
from commands import Command, tidings
from queues import Queue

from harness import Relay, wait_until


@pytest.fixture
def url(stack, board):
    return f"{stack.url}/boards/{board}"


def numbers(text):
    return [json.loads(line)["data"]["n"] for line in text.splitlines() if line.startswith("{")]


def test_events_are_printed_as_they_come_until_the_board_is_closed(api, board, url, running):
    events = f"/boards/{board}/events"
    api.put(f"/boards/{board}", {"ttlMs": 60000}).expect(201)
    api.post(events, '{"n":1234567890123456789}').expect(201)
    follow = running(Command("follow", url))
    follow.says('"data":{"n":1234567890123456789}}\n')
    api.post(events, [{"n": n} for n in range(1000)]).expect(201)
    api.post(events, {"n": "last"}, close=True)
    assert follow.status() == 0
    assert numbers(follow.log()) == [1234567890123456789, *range(1000), "last"]

    cursor = json.loads(follow.log().splitlines()[-3])["cursor"]
    for start in (cursor, "-2", 1000):
        assert numbers(tidings("follow", url, "--from", start).stdout.decode()) == [999, "last"]
    assert tidings("follow", url, "--from=now").stdout == b""


def test_lost_events_end_it_with_status_3_and_a_place_to_go_on(stack, api, new_name, running):
    path = f"/boards/{new_name('small')}"
    for n in range(8):
        api.post(f"{path}/events", {"n": n}).expect(201)
    result = tidings("follow", stack.url + path, "--from", 0, status=3)
    assert result.stdout == b"" and "expired" in result.stderr
    api.post(f"{path}/events", {"n": 8}).expect(201)
    follow = running(Command("follow", stack.url + path, *re.findall(r"\S+", result.stderr)[-2:]))
    follow.says("\n")
    assert numbers(follow.log()) == [8]


@pytest.mark.parametrize("flags, warnings", [([], 1), (["--from", "oldest"], 0)])
def test_a_lost_beginning_is_passed_over_but_no_later_loss(
    stack, api, new_name, running, flags, warnings
):
    path = f"/boards/{new_name('small')}"
    for n in range(8):
        api.post(f"{path}/events", {"n": n}).expect(201)
    kept = [event["data"]["n"] for event in api.get(f"{path}/events")["events"]]
    follow = running(Command("follow", stack.url + path, *flags))
    follow.says('"n":7')
    api.post(f"{path}/events", {"n": 8}).expect(201)
    follow.says('"n":8')
    lines = follow.log().splitlines()
    assert 0 not in kept and numbers(follow.log()) == [*kept, 8]
    assert len(lines) == len(kept) + 1 + warnings
    assert ("first events are gone" in lines[0]) == bool(warnings)
    with follow.paused():
        for n in range(9, 20):
            api.post(f"{path}/events", {"n": n}).expect(201)
    assert follow.status() == 3


def test_a_board_whose_events_have_all_expired_is_followed_on(timed, board, running):
    timed.api.post(f"/boards/{board}/events", {"n": 0}).expect(201)
    timed.clock.advance(timed.api.get(f"/boards/{board}")["expiresInMs"] + 1)
    follow = running(Command("follow", f"{timed.url}/boards/{board}"))
    follow.says("first events are gone")
    timed.api.post(f"/boards/{board}/events", {"n": 1}).expect(201)
    follow.says('"n":1')
    assert len(follow.log().splitlines()) == 2


def test_from_now_misses_nothing_in_an_outage(stack, api, board, running):
    relay = running(Relay(stack.web.port))
    api.post(f"/boards/{board}/events", {"n": 0}).expect(201)
    url = f"http://127.0.0.1:{relay.port}/boards/{board}"
    follow = running(Command("follow", url, "--from", "now"))
    wait_until(lambda: any(b"/events?" in link.sent for link in relay.links), "its first poll")
    relay.stop()
    api.post(f"/boards/{board}/events", {"n": 1}).expect(201)
    follow.says("trying again")
    relay.start()
    follow.says('"n":1')
    assert numbers(follow.log()) == [1]


def test_a_bad_cursor_is_named(url):
    assert "soon" in tidings("follow", url, "--from", "soon", status=1).stderr


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def log_url(q, rest="~a"):
    return f"{q.stack.url}/boards/{q.name}{rest}"


def steps(text):
    return [json.loads(line)["job"] for line in text.splitlines() if line.startswith("{")]


def test_a_job_is_followed_from_before_its_put_through_a_retry(q, running):
    follow = running(Command("follow", log_url(q, "%7Ea%2Fb")))
    follow.says("no such log yet")
    q.put("a/b", log=True)
    q.retry(q.claim_one(), delayMs=0)
    q.ack(q.claim_one())
    assert follow.status() == 0
    assert steps(follow.log()) == ["started", "retrying", "started", "done"]
    assert follow.log().count("tidings:") == 1


@pytest.mark.parametrize("end, status", [("done", 0), ("dead", 4), ("deleted", 5)])
def test_the_status_says_how_the_job_ended_from_any_start(q, end, status):
    q.put("a", log=True)
    item = q.claim_one()
    if end == "deleted":
        q.delete("a")
    else:
        q.retry(item, dead=True) if end == "dead" else q.ack(item)
    whole = tidings("follow", log_url(q), status=status)
    assert steps(whole.stdout.decode()) == ["started", end]
    assert end in whole.stderr if status else not whole.stderr
    assert tidings("follow", log_url(q), "--from", "now", status=status).stdout == b""


def test_a_new_log_is_followed_from_its_beginning(q):
    q.put("a", log=True)
    q.retry(q.claim_one(), dead=True)
    cursor = q.api.get(f"/boards/{q.name}~a")["cursor"]
    q.put("a", log=True)
    q.ack(q.claim_one())
    result = tidings("follow", log_url(q), "--from", cursor)
    assert steps(result.stdout.decode()) == ["started", "done"] and "new log" in result.stderr


@pytest.mark.parametrize("has_started", [False, True])
def test_a_log_that_goes_with_its_queue_ends_it(q, running, has_started):
    q.put("a", log=True)
    if has_started:
        q.claim_one()
    relay = running(Relay(q.stack.web.port))
    follow = running(Command("follow", f"http://127.0.0.1:{relay.port}/boards/{q.name}~a"))
    wait_until(lambda: any(b"/events?" in link.sent for link in relay.links), "its first poll")
    q.api.delete(q.path).expect(204)
    assert follow.status() == 5 and "the log is gone" in follow.log()


def test_a_history_is_followed_as_any_board(q, running):
    follow = running(Command("follow", log_url(q, "~")))
    for key in "ab":
        q.put(key)
        q.ack(q.claim_one())
        follow.says(f'"key":"{key}"')
    assert "tidings:" not in follow.log() and follow.is_running
