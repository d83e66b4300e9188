"""A queue's history, who may read a queue's boards, and the figures in /metrics."""

import pytest
from queues import HOUR, KIB, MINUTE, SECOND, Queue, b64, numbered


@pytest.fixture
def jobs(stack, queue):
    return Queue(stack, queue)


@pytest.fixture
def timed_jobs(timed, queue):
    return Queue(timed, queue)


def ending(key, result, attempts, waited_ms, ran_ms, group=None, **more):
    times = {"waitedMs": waited_ms, "ranMs": ran_ms}
    return {"key": key, "group": group, "result": result, "attempts": attempts, **times, **more}


def test_the_history_says_how_each_item_ended_and_how_long_it_took(timed_jobs):
    jobs, clock = timed_jobs, timed_jobs.stack.clock
    jobs.set(maxAttempts=2)
    jobs.put_all([{"key": key} for key in ("a", "b", "newer", "gone", "abandoned")])
    jobs.put("c", group="acme")
    jobs.put("late", delayMs=HOUR, expiresAt=clock.now_ms + 5 * SECOND)
    clock.advance(SECOND)
    held = {item["key"]: item for item in jobs.claim(leaseMs=3 * SECOND)}
    jobs.put("newer", delayMs=HOUR)
    jobs.delete("gone")
    clock.advance(2 * SECOND)
    jobs.ack(*(held[key] for key in ("a", "newer", "gone", "c")))
    jobs.retry(held["b"], dead=True, error='no "such" user')
    acked_at = clock.now_ms
    clock.advance(3 * SECOND)
    assert jobs.claim_one(leaseMs=SECOND)["key"] == "abandoned"
    clock.advance(MINUTE)

    assert jobs.history() == [
        ending("a", "done", 1, 1000, 2000),
        ending("newer", "done", 1, 1000, 2000, superseded=True),
        ending("c", "done", 1, 1000, 2000, "acme"),
        ending("b", "dead", 1, 1000, 2000, error='no "such" user'),
        ending("late", "dead", 0, 0, 0, error="expired"),
        ending("abandoned", "dead", 2, 2000, 1000, error="lease expired"),
    ]
    times = [event["time"] - acked_at for event in jobs.poll("")["events"]]
    assert times == [0, 0, 0, 0, 2000, 4000]


def test_each_failed_run_of_a_schedule_has_its_own_error(timed_jobs):
    jobs, clock = timed_jobs, timed_jobs.stack.clock
    jobs.set(maxAttempts=1)
    jobs.put("k", cron="* * * * *")
    clock.advance(MINUTE)
    jobs.retry(jobs.claim_one(), error="boom")
    clock.advance(MINUTE)
    jobs.claim_one(leaseMs=SECOND)
    clock.advance(SECOND)
    assert [each["error"] for each in jobs.history()] == ["boom", "lease expired"]


def test_long_keys_and_errors_are_cut_between_characters(jobs):
    binary = [b"\xff", b"\xed\xa0\x80", b"\xc0\x80a", b"a\xc3", b"\xff" * 4 * KIB]
    jobs.put_all([{"key": "a" + "é" * 2000}, {"key": '/\\/"\0\n🙂'}])
    jobs.put_all([{"keyBase64": b64(key)} for key in binary])
    jobs.retry(*jobs.claim(), dead=True, error="€" * 1000)
    long, odd, *others = jobs.history()
    assert (long["key"], long["cut"], long["error"]) == ("a" + "é" * 127, True, "€" * 85)
    assert odd["key"] == '/\\/"\0\n🙂' and "cut" not in odd
    assert [each["keyBase64"] for each in others] == [b64(key[:256]) for key in binary]


def test_a_reader_is_told_of_events_that_were_dropped_before_anyone_read_them(jobs):
    jobs.set(history=5)
    jobs.put_all(numbered(100))
    jobs.take(3)
    place = jobs.poll("")["next"]
    for _ in range(5):
        jobs.take(1)
    page = jobs.api.get(place).expect()
    assert [event["seq"] for event in page["events"]] == [3, 4, 5, 6, 7]
    for _ in range(9):
        jobs.take(10)
    assert jobs.redis.llen(jobs.redis_key("endings")) == 1
    assert jobs.api.get(page["next"]).expect()["reason"] == "expired"
    assert [(each["seq"], each["data"]["key"]) for each in jobs.poll("")["events"]] == [
        (n, f"k{n:06}") for n in range(93, 98)
    ]


def test_the_setting_says_how_many_are_kept(jobs):
    assert jobs.set()["history"] == 1000
    jobs.put_all(numbered(4000))
    jobs.take(), jobs.take(500)
    assert jobs.board_info("")["count"] == 1000
    assert jobs.set(history=3000)["history"] == 3000
    jobs.take(), jobs.take(500)
    assert jobs.board_info("")["count"] == 2500
    jobs.set(history=2)
    assert [each["key"] for each in jobs.history()] == ["k002998", "k002999"]
    assert jobs.set(history=0)["history"] == 0
    jobs.take()
    assert jobs.history() == [] and jobs.all_stored() == ["meta"]
    assert jobs.set(history=None)["history"] == 1000


def test_the_history_is_bounded_in_bytes(private_stack):
    jobs = Queue(private_stack("--max-board-bytes", "4K"))
    jobs.put_all([{"key": f"{n:0200}"} for n in range(200)])
    for _ in range(100):
        jobs.take(2)
    assert sum(map(len, jobs.redis.lrange(jobs.redis_key("endings"), 0, -1))) < 10 * KIB
    assert 5 < len(jobs.history()) < 15 and int(jobs.history()[-1]["key"]) == 199


def test_a_waiting_reader_hears_of_an_ack_at_once_and_of_an_abandoned_item_soon(timed_jobs):
    jobs = timed_jobs
    jobs.set(maxAttempts=1)
    jobs.put_all(numbered(2))
    reader = jobs.start_reading("")
    jobs.ack(jobs.claim_one(max=1))
    assert reader.reply().expect()["events"][0]["data"]["result"] == "done"
    reader = jobs.start_reading("")
    jobs.claim_one(leaseMs=SECOND)
    jobs.stack.clock.advance(3 * SECOND)
    assert reader.reply().expect()["events"][0]["data"]["result"] == "dead"


def test_a_reader_keeps_its_place_in_an_idle_history(timed_jobs):
    timed_jobs.put("k")
    timed_jobs.take()
    place = timed_jobs.poll("")["next"]
    for _ in range(3):
        timed_jobs.stack.clock.advance(13 * HOUR)
        assert not timed_jobs.api.get(place).expect()["pleaseReload"]
    assert timed_jobs.history() == []


def test_the_newest_are_found_behind_many_that_nobody_read(jobs):
    jobs.set(history=400)
    jobs.put_all([{**item, "group": "g"} for item in numbered(790)])
    jobs.take(400), jobs.take(390)
    assert [each["key"] for each in jobs.history()] == [f"k{n:06}" for n in range(390, 790)]


def test_a_queue_with_the_longest_name_has_a_history(stack, queue):
    jobs = Queue(stack, queue.ljust(128, "x"))
    jobs.put("k")
    jobs.take()
    assert len(jobs.history()) == 1
    assert jobs.api.get(f"/queues/{queue}~k").expect(400)["code"] == "invalid_name"


def figures(api, queues):
    lines = api.get("/metrics", queues=queues).expect().text.splitlines()
    rows = (
        line.removeprefix("tidings_queue_").rsplit(" ", 1) for line in lines if "{queue" in line
    )
    return {name: float(value) for name, value in rows}


def test_a_key_that_keeps_failing_and_being_put_again_shows_in_the_metrics(timed_jobs):
    jobs, label = timed_jobs, f'queue="{timed_jobs.name}"'
    for options in ({}, {}, {"release": True}, {"dead": True}, None):
        jobs.put("k")
        jobs.stack.clock.advance(2 * SECOND)
        item = jobs.claim_one()
        jobs.stack.clock.advance(100)
        jobs.ack(item) if options is None else jobs.retry(item, delayMs=HOUR, **options)
    found = figures(jobs.api, jobs.name)
    assert [found[f"{name}_total{{{label}}}"] for name in ("finished", "failed", "dead")] == [
        1,
        3,
        1,
    ]
    assert (
        found[f"wait_seconds_sum{{{label}}}"] == 8 and found[f"run_seconds_sum{{{label}}}"] == 0.4
    )
    buckets = [found[f'run_seconds_bucket{{{label},le="{le}"}}'] for le in ("0.05", "0.25", "+Inf")]
    assert buckets == [0, 4, 4]


def test_metrics_find_queues_by_prefix_and_call_no_mistyped_name_up(stack, queue):
    for name in ("%2Fa", "%2Fb", "-other"):
        Queue(stack, queue + name).put("k", log=True)
    stack.api.post(f"/queues/{queue}-filler/items", numbered(1000, log=True)).expect()
    found = figures(stack.api, f"{queue}/a,{queue}/*,{queue}x,{queue}y*")
    stack.api.delete(f"/queues/{queue}-filler").expect(204)
    assert {name: up for name, up in found.items() if name.startswith("up")} == {
        f'up{{queue="{queue}{rest}"}}': up
        for rest, up in (("/a", 1), ("/b", 1), ("x", 0), ("y*", 0))
    }
