"""Items that collect, expire or tick, through `tidings export` and `tidings put`."""

import json
import shutil

import pytest
from commands import tidings, url_of
from queues import HOUR, MINUTE, Queue, keys

from harness import Clock, Relay

SHOWN = "key value state group priority version error attempts runAt".split()
SHOWN += "collect expiresAt cron timeZone tickAt".split()
HOURLY = {"cron": "0 * * * *", "timeZone": "Europe/Helsinki"}


@pytest.fixture
def q(timed, queue):
    """Its clock stands at a minute past the hour."""
    timed.clock.advance(HOUR - timed.clock.now_ms % HOUR + MINUTE)
    return Queue(timed, queue)


def export(q):
    return tidings("export", url_of(q)).stdout


def lines(q):
    return [json.loads(line) for line in export(q).splitlines()]


def restored(q):
    copy = Queue(q.stack, f"{q.name}-copy")
    tidings("put", url_of(copy), input=export(q))
    return copy


def shown(q):
    return [{name: item.get(name) for name in SHOWN} for item in q.walk()]


def runs(q):
    """Does all that is ready, and gives the tick of each run, or None for an extra one."""
    ticks = []
    while items := q.claim():
        ticks += [item.get("tickAt") for item in items]
        q.ack(*items)
    return ticks


@pytest.mark.parametrize("keeps_backoff", [False, True])
def test_items_that_collect_come_back_as_they_were(q, keeps_backoff):
    def collect(key, *values, **fields):
        q.put_all([{"key": key, "value": value, "collect": True, **fields} for value in values])

    q.set(keepBackoff=keeps_backoff)
    collect("dead", 1, 2)
    q.retry(q.claim_one(), dead=True, error="no")
    collect("failing", [], None, {"value": [3]})
    q.retry(q.claim_one(), delayMs=MINUTE, error="not yet")
    collect("z", *range(1100), group="g", version=3, expiresAt=q.stack.clock.now_ms + HOUR)
    collect("a", json.loads("[" * 64 + "]" * 64), group="g")
    collect("waiting", "x", "y", delayMs=HOUR, priority=2)
    copy = restored(q)
    assert shown(copy) == shown(q) and export(copy) == export(q)
    assert keys(copy.take()) == ["z", "a"]


def test_each_collected_value_has_a_line_even_under_a_lease(q):
    exact = [f'{{"key":"a","value":{text},"collect":true}}\n' for text in ("1.10", '"\\ud800"')]
    tidings("put", url_of(q), input=exact[0])
    q.claim_one()
    tidings("put", url_of(q), input=exact[1])
    assert export(q).decode() == "".join(exact)


def test_an_expiry_holds_in_the_copy(q):
    clock = q.stack.clock
    q.put("expired", expiresAt=clock.now_ms + 1)
    q.put("ready", expiresAt=clock.now_ms + MINUTE)
    q.put("too late", expiresAt=clock.now_ms + MINUTE, delayMs=HOUR)
    clock.advance(2)
    copy = restored(q)
    assert shown(copy) == shown(q)
    copy.item("expired").expect(state="dead", error="expired")
    clock.advance(HOUR)
    assert copy.take() == [] and copy.counts()["dead"] == 3


def waiting(q):
    pass


def due(q):
    q.stack.clock.advance(3 * HOUR)


def failed_for_good(q):
    due(q)
    q.retry(q.claim_one(), dead=True, error="no")


def retrying(q):
    due(q)
    q.retry(q.claim_one(), delayMs=MINUTE, error="not yet")


def due_for_a_retry(q):
    retrying(q)
    q.stack.clock.advance(MINUTE)


def with_an_extra_run(q):
    q.put("report", 2)


def with_a_later_extra_run(q):
    q.put("report", 2, delayMs=MINUTE)


@pytest.mark.parametrize(
    "make, line_count",
    [
        *[(make, 1) for make in (waiting, failed_for_good)],
        *[(make, 2) for make in (due, retrying, due_for_a_retry)],
        *[(make, 2) for make in (with_an_extra_run, with_a_later_extra_run)],
    ],
)
def test_a_schedule_comes_back_and_runs_as_it_would_have(q, make, line_count):
    q.put("report", 1, group="g", **HOURLY)
    make(q)
    first, *_ = exported = lines(q)
    assert (first["runAt"], len(exported)) == (q.item("report")["tickAt"], line_count)
    copy = restored(q)
    assert shown(copy) == shown(q)
    for step_ms in (0, MINUTE, HOUR):
        q.stack.clock.advance(step_ms)
        assert runs(copy) == (ran := runs(q))
    assert len(ran) == 1


@pytest.mark.parametrize("make", [due, with_an_extra_run])
def test_a_run_that_is_under_way_is_run_once_in_the_copy(q, make):
    q.put("report", **HOURLY)
    make(q)
    running = q.claim_one()
    copy = restored(q)
    copy.item("report").expect(state="ready", attempts=0)
    assert runs(copy) == [running.get("tickAt")]


def test_a_run_that_is_due_outlasts_a_change_of_its_schedule(q):
    q.put("report", **HOURLY)
    due(q)
    q.put("report", cron="@yearly")
    assert len(runs(restored(q))) == 1


def test_a_later_start_that_was_put_during_a_run_is_kept(q):
    q.put("report", **HOURLY)
    due(q)
    start = q.item("report")["tickAt"] + 5 * HOUR
    q.put("report", runAt=start, **HOURLY)
    copy = restored(q)
    assert len(runs(copy)) == 1
    copy.item("report").expect(runAt=start)


def test_the_two_lines_of_a_schedule_go_in_one_request(q, running):
    """Otherwise a worker could get the key between them, and run it twice."""
    q.put("report", runAt=0, **HOURLY)
    exported, relay = export(q), running(Relay(q.stack.web.port))
    tidings("put", url_of(q, relay) + "-copy", input=b'{"key":1}' * 999 + exported)
    (link,) = relay.links
    assert exported.count(b"\n") == 2 and exported.replace(b"\n", b"") in link.sent


def test_a_tick_that_comes_between_export_and_put_is_run(q):
    q.put("report", **HOURLY)
    exported, tick = export(q), q.item("report")["tickAt"]
    q.delete("report")
    due(q)
    tidings("put", url_of(q), input=exported)
    assert runs(q) == [tick]


def test_a_schedule_that_died_without_its_zone_starts_again_after_its_last_run(
    private_stack, tmp_path
):
    shutil.copy("/usr/share/zoneinfo/Japan", tmp_path)
    q = Queue(private_stack(clock=Clock(), env={"TZDIR": str(tmp_path)}))
    last_tick = q.stack.clock.now_ms // HOUR * HOUR
    q.put("report", cron="0 * * * *", timeZone="Japan", runAt=last_tick)
    (tmp_path / "Japan").unlink()
    assert runs(q) == [last_tick] and q.counts()["dead"] == 1
    shutil.copy("/usr/share/zoneinfo/Japan", tmp_path)
    restored(q).item("report").expect(state="delayed", tickAt=last_tick + HOUR)
