"""Polls that wait, and the caps on waiting."""

import pytest
from boards import HELD, LONG_WAIT, append, at_once, data, expect_reload, flush, follow, head, hold
from boards import hold_at_rest, is_still_held, is_watched, numbered, poll, restore, seqs, snapshot
from boards import wait_until_held, wait_until_watched

from harness import Clock, wait_until


def send_wait(stack, board):
    """A held poll straight to Tidings, so that no web server limits or pools the connections."""
    return stack.fastcgi().send("GET", f"/boards/{board}/events?from=0&waitMs={LONG_WAIT}")


def expect_overloaded(reply):
    reply.problem(503, "overloaded")
    assert reply["pleaseWait"] > 0 and int(reply.headers["Retry-After"]) > 0


@pytest.mark.parametrize("route", ["events", "state"])
def test_a_write_wakes_a_held_poll(stack, api, board, route):
    held = hold(stack, board)
    assert not held.is_answered()
    api.post(f"/boards/{board}/{route}", {"key": "a", "value": 1}).expect(201)
    reply = held.reply().expect(pleaseWait=0)
    assert data(reply) == [{"key": "a", "value": 1}]
    assert reply["next"] == f"/boards/{board}/events?from={head(api, board)}&waitMs={LONG_WAIT}"


def test_a_poll_with_something_to_say_is_not_held(api, board):
    append(api, board, {"n": 0})
    assert data(poll(api, board, waitMs=LONG_WAIT).expect(pleaseWait=0)) == numbered(1)
    expect_reload(poll(api, board, from_=9, waitMs=LONG_WAIT), "ahead")


def test_when_the_time_passes_the_answer_is_empty_and_keeps_the_place(timed, board):
    api = timed.api
    append(api, board, {"n": 0})
    held = hold_at_rest(timed, board, from_="now", waitMs=300)
    timed.clock.advance(300)
    assert is_still_held(timed)
    timed.clock.advance(1)
    reply = held.reply().expect(ready=True, pleaseReload=False, pleaseWait=0, events=[])
    append(api, board, {"n": 1})
    assert data(api.get(reply["next"])) == numbered(1, 2)


def test_now_is_when_the_poll_arrived(stack, api, board):
    append(api, board, {"n": 0})
    held = hold(stack, board, from_="now", limit=2)
    append(api, board, numbered(1, 4))
    assert data(held.reply()) == numbered(1, 3)


def test_only_its_own_board_wakes_a_poll(timed, board):
    api, held = timed.api, hold_at_rest(timed, board)
    append(api, f"{board}-other", {})
    api.delete(f"/boards/{board}").expect(204)
    assert is_still_held(timed)
    append(api, board, {"n": 0})
    assert data(held.reply()) == numbered(1)


def test_an_append_between_the_check_and_the_wait_is_not_missed(timed, new_name):
    """The clock stands still, so no recheck can hide a missed notification."""
    api = timed.api

    def race(_):
        for _ in range(25):
            board = new_name("long")
            held = api.send("GET", f"/boards/{board}/events", from_=0, waitMs=LONG_WAIT)
            append(api, board, {"n": 0})
            assert data(held.reply()) == numbered(1)

    at_once(4, race)


def test_readers_who_follow_next_get_every_event_once(api, board):
    def play(role):
        if role < 2:
            return [append(api, board, {}) for _ in range(50)]
        return follow(api, f"/boards/{board}/events?from=0&waitMs={LONG_WAIT}", 100)

    for events in at_once(6, play)[2:]:
        assert seqs(events) == list(range(100))


def test_a_held_poll_is_not_told_to_reload_when_the_list_expires(timed, new_name):
    api, board = timed.api, new_name("brief")
    append(api, board, {})
    held = hold_at_rest(timed, board, waitMs=1400)
    timed.clock.run(1500)
    assert data(held.reply()) == [] and api.get(f"/boards/{board}")["count"] == 0


def test_a_held_poll_hears_of_a_purge(stack, api, board):
    append(api, board, {})
    held = hold(stack, board)
    api.delete(f"/boards/{board}", purge=True).expect(204)
    expect_reload(held.reply(), "ahead")


def test_an_event_that_nobody_announced_is_found_all_the_same(timed_stack, board):
    stack = timed_stack("--ttl", "4s")
    append(stack.api, board, {"n": 0})
    copy = {name: (0, dump) for name, (_, dump) in snapshot(stack, board).items()}
    flush(stack, board)
    held = hold_at_rest(stack, board)
    restore(stack, copy)
    assert is_still_held(stack)
    stack.clock.advance(1000)
    assert data(held.reply()) == numbered(1)


def test_one_append_wakes_a_crowd_with_a_handful_of_reads(own_stack, new_name, running):
    stack, board = own_stack(hooked=True), new_name("long")
    crowd = [running(send_wait(stack, board)) for _ in range(400)]
    stack.tidings.hooks.wait_until_at("hold_rests", 400)
    before = stack.api.metric("tidings_redis_calls_total")
    append(stack.api, board, {"n": 0})
    assert all(data(reader.reply()) == numbered(1) for reader in crowd)
    assert stack.api.metric("tidings_redis_calls_total") - before <= 12


def test_a_crowd_on_as_many_boards_is_woken_and_then_forgotten(own_stack, board, running):
    stack = own_stack()
    crowd = [running(send_wait(stack, f"{board}.{n}")) for n in range(300)]
    wait_until_held(stack.api, 300)
    with stack.fastcgi() as writer:
        for n in range(300):
            writer.request("POST", f"/boards/{board}.{n}/events", {"n": n}).expect(201)
    assert [data(reader.reply())[0] for reader in crowd] == numbered(300)
    wait_until(lambda: not is_watched(stack, board), "every subscription to end")


@pytest.mark.nginx_only("Apache does not notice that a silent request's client has left")
@pytest.mark.parametrize("route", [f"events?waitMs={LONG_WAIT}", "stream"])
def test_a_client_that_leaves_is_forgotten_and_the_last_takes_the_subscription(
    own_stack, board, route
):
    stack = own_stack(workers=1)
    first, last = (stack.api.send("GET", f"/boards/{board}/{route}") for _ in range(2))
    wait_until_held(stack.api, 2)
    wait_until_watched(stack, board)
    first.close()
    wait_until_held(stack.api, 1)
    assert is_watched(stack, board)
    last.close()
    wait_until_held(stack.api, 0)
    wait_until(lambda: not is_watched(stack, board), "the subscription to end")


def test_clients_that_leave_at_any_moment_leave_nothing_behind(own_stack, board):
    stack = own_stack()
    paths = [f"/boards/{board}/stream", f"/events?boards={board},{board}.b&from=now&waitMs=55000"]

    def come_and_go(me):
        for n in range(60):
            with stack.fastcgi() as peer:
                peer.send("GET", paths[n % 2]).is_answered(within=n % 3 / 1000)
            with stack.fastcgi() as peer:
                peer.send("POST", f"/boards/{board}/events", {"by": me})

    at_once(4, come_and_go)
    wait_until_held(stack.api, 0)
    wait_until(lambda: not is_watched(stack, board), "the subscriptions to end")


def test_at_the_cap_only_new_waits_are_refused(own_stack, board):
    stack = own_stack("--max-held", 2, workers=1)
    api = stack.api
    held = [hold(stack, board) for _ in range(2)]
    wait_until_held(api, 2)
    expect_overloaded(api.get(f"/boards/{board}/events", waitMs=LONG_WAIT))
    expect_overloaded(api.get("/events", boards=board, waitMs=LONG_WAIT))
    assert api.get(f"/boards/{board}/stream").expect(200).text.startswith("retry: ")
    assert data(poll(api, board)) == []
    append(api, f"{board}.b", {"n": 0})
    assert data(poll(api, f"{board}.b", waitMs=LONG_WAIT)) == numbered(1), "it need not wait"

    append(api, board, {"n": 0})
    assert [data(each.reply()) for each in held] == [numbered(1)] * 2
    assert data(poll(api, board, from_="now", waitMs=1)) == []


@pytest.mark.parametrize("flags", [(), ("--max-held", 1000)], ids=["default cap", "cap too high"])
def test_short_of_descriptors_appends_and_plain_polls_go_on(own_stack, board, running, flags):
    stack = own_stack(*flags, workers=1, wrapper=("prlimit", "--nofile=128"))
    held = []
    while True:
        peer = running(send_wait(stack, board))
        wait_until(lambda: peer.is_answered() or stack.api.metric(HELD) > len(held), "its fate")
        if peer.is_answered():
            break
        held.append(peer)
    expect_overloaded(peer.reply())
    assert 64 <= len(held) < 128
    assert data(poll(stack.api, board)) == []
    append(stack.api, board, {"n": 0})
    assert all(data(reader.reply()) == numbered(1) for reader in held)


def test_idle_boards_are_rechecked_without_a_script(private_stack):
    stack = private_stack("--ttl", "4s", clock=Clock())
    append(stack.api, "used", {})
    held = [hold_at_rest(stack, board) for board in ("used", "unused")]
    scripts, glances = stack.redis.calls("evalsha"), stack.redis.calls("mget")
    stack.clock.run(3000)
    assert stack.redis.calls("mget") - glances == 3 * len(held)
    assert stack.redis.calls("evalsha") == scripts


def test_a_wait_that_reaches_a_retiring_worker_is_still_held(private_stack, board, running):
    stack = private_stack(clock=Clock())  # A retiring worker holds requests for only 15 s.
    kept = running(stack.fastcgi())
    kept.send("GET", "/healthz").reply().expect(200)
    dismissed = hold(stack, board)
    stack.tidings.reload()
    assert data(dismissed.reply()) == []
    wait_until_held(stack.api, 0)
    kept.send("GET", f"/boards/{board}/events?from=0&waitMs={LONG_WAIT}")
    wait_until_held(stack.api, 1)
    append(stack.api, board, {"n": 0})
    assert data(kept.reply()) == numbered(1)
