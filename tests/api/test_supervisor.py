"""Workers that die, reloading, and stopping."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from boards import LONG_WAIT, append, data, hold, numbered, poll, seqs, wait_until_held
from tokens import SECRET, mint

from harness import PATIENCE, wait_until
from harness.fastcgi import encode_request
from harness.process import is_alive


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"{pids} to end")


def stream_through_breaks(api, board, is_last):
    """Reads as EventSource does, coming back with the last id, until is_last(event)."""
    events, resume = [], {}
    while True:
        with api.stream(f"/boards/{board}/stream", from_=0, headers=resume) as stream:
            for block in iter(stream.next_block, None):
                events += [block.data] if block.data else []
                if block.data and is_last(block.data):
                    return events
            resume = {"Last-Event-ID": stream.last_id} if stream.last_id else resume


def test_a_killed_worker_loses_only_its_own_requests_and_is_replaced(own_stack, board, running):
    stack = own_stack()
    path = f"/boards/{board}/events?from=0&waitMs={LONG_WAIT}"
    crowd = [running(stack.fastcgi()).send("GET", path) for _ in range(40)]
    wait_until_held(stack.api, 40)
    victim = min(stack.tidings.workers(), key=lambda pid: psutil.Process(pid).num_fds())
    stack.tidings.kill_worker(victim)
    wait_until(lambda: stack.tidings.logged("worker_died"), "the supervisor to notice")
    spared = [peer for peer in crowd if not peer.is_answered()]
    assert len(spared) >= 15
    wait_until_held(stack.api, len(spared))
    append(stack.api, board, {"n": 0})
    assert all(data(peer.reply()) == numbered(1) for peer in spared)

    wait_until(lambda: len(stack.tidings.workers()) == 2, "a replacement")
    assert stack.api.metric("tidings_worker_restarts_total") == 1
    (line,) = stack.tidings.logged("worker_died")
    assert f"pid={victim}" in line and "signal 9" in line


def test_a_reader_whose_worker_is_killed_is_told_to_wait_and_misses_nothing(own_stack, board):
    stack = own_stack(workers=1)
    append(stack.api, board, {"n": 0})
    url = poll(stack.api, board, waitMs=LONG_WAIT)["next"]
    held = stack.api.send("GET", url)
    wait_until_held(stack.api, 1)
    stack.tidings.kill_worker(*stack.tidings.workers())
    assert held.reply().problem(503, "unavailable")["pleaseWait"] > 0
    append(stack.api, board, {"n": 1})
    assert data(stack.api.get(url)) == numbered(1, 2)


def test_workers_that_die_young_are_replaced_ever_more_slowly(timed_stack):
    tidings = timed_stack(web=None).tidings
    for deaths, pause_ms in enumerate([50, 100, 200, 400, 800, 1600, 3200, 5000, 5000], 1):
        tidings.kill_worker(*tidings.workers())
        wait_until(lambda: len(tidings.logged("worker_died")) == deaths, "it to be noticed")
        tidings.hooks.wait_for_more("supervisor_waits")
        tidings.clock.shift(pause_ms - 1)
        tidings.hooks.wait_for_more("supervisor_waits", 2)
        assert not tidings.workers()
        tidings.clock.shift(1)
        wait_until(tidings.workers, "a replacement")
    tidings.kill_worker(*tidings.workers())
    tidings.signal(signal.SIGTERM)
    assert tidings.process.wait(PATIENCE) == 0, "a back-off does not keep it from stopping"


def test_workers_never_outlive_the_supervisor_and_it_can_start_again(own_stack, board):
    stack = own_stack()
    held, workers = hold(stack, board), stack.tidings.workers()
    os.kill(workers[0], signal.SIGSTOP)
    stack.tidings.signal(signal.SIGKILL)
    wait_until_gone([stack.tidings.pid, *workers])
    held.reply().expect(503)
    stack.tidings.start()
    with stack.fastcgi() as peer:
        peer.request("GET", "/healthz").expect(200)


def test_reloads_under_load_fail_no_request_and_lose_no_event(own_stack, board):
    stack = own_stack("--max-events", 1_000_000, "--ttl", "1h")
    api, done, written = stack.api, threading.Event(), []

    def write():
        while not done.is_set():
            written.append(append(api, board, {})["seq"])

    def read():
        url, events = f"/boards/{board}/events?from=0&waitMs={LONG_WAIT}", []
        while not events or not events[-1]["data"]:
            reply = api.get(url).expect(200, pleaseReload=False)
            url, events = reply["next"], events + reply["events"]
        return events

    first_workers = stack.tidings.workers()
    with ThreadPoolExecutor(7) as pool:
        writers = [pool.submit(write) for _ in range(3)]
        readers = [pool.submit(read) for _ in range(2)]
        readers += [
            pool.submit(stream_through_breaks, api, board, lambda e: e["data"]) for _ in "ab"
        ]
        try:
            for _ in range(5):
                goal = len(written) + 100
                wait_until(lambda: len(written) > goal or any(w.done() for w in writers), "load")
                stack.tidings.reload()
        finally:
            done.set()
        for writer in writers:
            writer.result()
        append(api, board, {"last": True})
        for reader in readers:
            assert seqs(reader.result()) == list(range(len(written) + 1))
    assert sorted(written) == list(range(len(written)))
    assert (
        api.metric("tidings_events_appended_total") == len(written) + 1
    ), "counters outlive workers"
    stack.web.stop()
    wait_until_gone(first_workers)
    wait_until(lambda: len(stack.tidings.workers()) == 2, "only the newest workers")


@pytest.mark.parametrize("text", ["too short\n", "", None])
def test_a_bad_secret_file_leaves_the_old_workers_serving(own_stack, board, text):
    stack = own_stack(secret=SECRET, workers=1)
    admin, workers = stack.api.with_token(mint("admin")), stack.tidings.workers()
    held = hold(stack, board, admin)
    stack.secret_file.unlink()
    if text is not None:
        stack.secret_file.write_text(text)
    stack.tidings.signal(signal.SIGHUP)
    (line,) = wait_until(lambda: stack.tidings.logged("reload_failed"), "the reload to fail")
    assert str(stack.secret_file) in line and stack.tidings.workers() == workers
    append(admin, board, {"n": 0})
    assert data(held.reply()) == numbered(1)

    stack.tidings.kill_worker(*workers)
    with stack.fastcgi() as peer:
        peer.request("GET", f"/boards/{board}?token={mint('admin')}").expect(200)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=str)
def test_draining_sends_waiting_readers_away_gently(own_stack, board, number):
    stack = own_stack()
    append(stack.api, board, {})
    url = poll(stack.api, board, waitMs=LONG_WAIT)["next"]
    crowd = [stack.api.send("GET", url) for _ in range(20)]
    with stack.api.stream(f"/boards/{board}/stream", from_="now") as stream:
        wait_until_held(stack.api, 21)
        stack.tidings.signal(number)
        assert int(stream.until_end()[-1].retry) > 0
    replies = [held.reply().expect(200, ready=True, events=[], next=url) for held in crowd]
    pauses = [reply["pleaseWait"] for reply in replies]
    assert min(pauses) > 0 and max(pauses) - min(pauses) > 500, pauses


def test_stopping_finishes_the_requests_under_way(timed_stack, board):
    stack = timed_stack(web=None)  # A worker that is stopping waits for only 10 s.
    request = encode_request("POST", f"/boards/{board}/events", {})
    with stack.fastcgi() as idle, stack.fastcgi() as busy:
        for peer in (idle, busy):
            peer.request("GET", "/healthz").expect(200)
        busy.write(request[:40])
        stack.settle()
        stack.tidings.signal(signal.SIGTERM)
        wait_until(lambda: stack.clock.advance(10) or idle.is_answered(), "the idle one to end")
        assert idle.until_closed() == b""
        busy.write(request[40:]).reply().expect(201)
        assert stack.tidings.wait() == 0


def test_stopping_leaves_no_worker_and_no_socket(own_stack):
    stack = own_stack(web=None)
    workers = stack.tidings.workers()
    with stack.fastcgi() as idle:
        idle.request("GET", "/healthz").expect(200)
        stack.tidings.signal(signal.SIGTERM)
        assert stack.tidings.wait() == 0
    assert not any(map(is_alive, workers))
    assert not any(path.exists() for path in stack.tidings.sockets)
