"""Items with `cron`: one run a tick, whatever is put and whatever fails."""

import shutil

import pytest
from queues import HOUR, MINUTE, SECOND, Queue, keys, numbered

from harness import Clock

HOURLY = {"cron": "0 * * * *"}


@pytest.fixture
def q(timed, queue):
    timed.clock.advance(-timed.clock.now_ms % HOUR + 10 * MINUTE)
    return Queue(timed, queue)


def tick(q, hours=1):
    """The moment of a full hour, counted from the last."""
    return q.stack.clock.now_ms // HOUR * HOUR + hours * HOUR


def go_to(q, moment):
    q.stack.clock.advance(moment - q.stack.clock.now_ms)


def start_run(q, **options):
    q.put("a", 1, **HOURLY)
    go_to(q, tick(q))
    return q.claim_one(**{"leaseMs": 24 * HOUR, **options})


def expect_next_tick(q, **fields):
    return q.item("a").expect(state="delayed", runAt=tick(q), tickAt=tick(q), attempts=0, **fields)


def test_a_key_is_ready_at_each_tick_and_not_before(q):
    assert q.put("a", 1, **HOURLY) == "added"
    for _ in range(3):
        due = tick(q)
        expect_next_tick(q, cron="0 * * * *", timeZone="UTC", value=1)
        go_to(q, due - 1)
        assert q.claim() == []
        go_to(q, due)
        run = q.claim_one()
        assert (run["tickAt"], run["attempt"], run["cron"]) == (due, 1, "0 * * * *")
        assert q.ack(run) == ["done"]
    q.counts().expect(delayed=1, ready=0, acked=3)


def test_a_waiting_claim_gets_the_tick(q):
    go_to(q, tick(q) - 2 * SECOND)
    (waiting,) = q.start_waiting()
    q.put("a", **HOURLY)
    go_to(q, tick(q))
    assert keys(waiting.reply().expect()["items"]) == ["a"]


@pytest.mark.parametrize("fields", [{}, {"group": "g", "priority": 3}, {"value": "v" * 600}])
def test_a_take_ends_the_run_too(q, fields):
    q.put_all([{"key": "a", **HOURLY, **fields}, {"key": "plain", "runAt": tick(q)}])
    for expected in (["a", "plain"], ["a"]):
        go_to(q, tick(q))
        assert keys(q.take()) == expected and q.take() == []
        expect_next_tick(q, **fields)


def test_missed_ticks_give_one_run(q):
    q.put("a", **HOURLY)
    first = tick(q)
    go_to(q, tick(q, 5) + MINUTE)
    run = q.claim_one()
    assert run["tickAt"] == first and q.ack(run) == ["done"]
    expect_next_tick(q)


def test_ticks_during_a_run_give_one_run_after_it(q):
    run = start_run(q)
    go_to(q, tick(q, 3) + MINUTE)
    assert q.claim() == []
    q.ack(run)
    q.ack(q.claim_one())
    expect_next_tick(q)


def test_putting_it_again_changes_only_the_value_in_any_state(q):
    q.put("a", 0, **HOURLY)
    assert q.put("a", 1, **HOURLY) == "replaced"
    expect_next_tick(q, value=1)
    go_to(q, tick(q) + SECOND)
    q.put("a", 2, **HOURLY, runAt=0)
    q.retry(q.claim_one(), delayMs=MINUTE, error="first try")
    q.put("a", 3, **HOURLY)
    q.item("a").expect(readyInMs=MINUTE, attempts=1, error="first try")
    q.stack.clock.advance(MINUTE)
    run = q.claim_one()
    assert q.put("a", 4, **HOURLY, group="moved") == "parked"
    assert (run["value"], q.extend(run), q.ack(run)) == (3, ["extended"], ["done"])
    q.put("a", 4, **HOURLY, runAt=0, group="moved")
    assert "error" not in expect_next_tick(q, value=4).json
    assert q.groups() == [dict(group="moved", ready=0, delayed=1, leased=0, dead=0)]


def test_a_new_expression_keeps_a_run_that_is_due(q):
    q.put("a", **HOURLY)
    q.put("a", cron="30 * * * *")
    q.item("a").expect(runAt=tick(q, 0) + 30 * MINUTE)
    go_to(q, tick(q, 0) + 31 * MINUTE)
    q.put("a", **HOURLY)
    q.ack(q.claim_one())
    expect_next_tick(q)


def test_run_at_says_from_when_it_ticks(q):
    q.put("a", **HOURLY, runAt=tick(q, 3))
    q.item("a").expect(runAt=tick(q, 3))
    q.put("a", **HOURLY, runAt=tick(q, 1) + 1)
    q.item("a").expect(runAt=tick(q, 2))
    q.put("a", **HOURLY, runAt=0)
    expect_next_tick(q)
    q.put("past", **HOURLY, runAt=tick(q, -2) + 1)
    assert q.claim_one()["tickAt"] == tick(q, -1)


def test_a_later_run_at_keeps_a_run_that_is_due(q):
    q.put("a", **HOURLY)
    go_to(q, tick(q))
    q.put("a", **HOURLY, runAt=tick(q, 3))
    q.ack(q.claim_one())
    q.item("a").expect(runAt=tick(q, 3))


@pytest.mark.parametrize("release", [False, True])
def test_no_delay_lasts_past_the_next_tick(q, release):
    q.retry(start_run(q), delayMs=24 * HOUR, release=release)
    q.item("a").expect(runAt=tick(q))
    q.put("a", attempts=1, runAt=tick(q, 1000))
    q.item("a").expect(runAt=tick(q))


@pytest.mark.parametrize("failure", ["retry", "give up", "expire", "time out"])
def test_the_last_failure_sets_it_to_the_next_tick(q, failure):
    q.set(maxAttempts=5 if failure == "give up" else 1)
    q.set(timeoutMs=MINUTE if failure == "time out" else None)
    run = start_run(q, leaseMs=2 * MINUTE)
    error = {"expire": "lease expired", "time out": "timed out"}.get(failure, "broke")
    if error == "broke":
        assert q.retry(run, error=error, dead=failure == "give up") == ["dead"]
    q.stack.clock.advance(2 * MINUTE)
    expect_next_tick(q, error=error)
    q.put("a")
    q.item("a").expect(state="ready", error=error)
    assert q.claim_one()["attempt"] == 1


def test_a_plain_put_is_one_more_run(q):
    q.put("a", 1, **HOURLY)
    q.put("a", 2)
    run = q.claim_one()
    assert "tickAt" not in run and q.ack(run) == ["done"]
    expect_next_tick(q, value=2, **HOURLY)
    q.put("a", 3, delayMs=5 * HOUR)
    expect_next_tick(q, value=3)


@pytest.mark.parametrize("value", [1, "v" * 600], ids=["short", "long"])
def test_a_bare_put_leaves_the_value_and_the_group(q, value):
    q.put("a", value, **HOURLY, group="g")
    q.put_all([{"key": "a"}])
    run = q.claim_one()
    assert run["value"] == value and q.ack(run) == ["done"]
    expect_next_tick(q, value=value, group="g")


def test_a_plain_put_during_a_run_comes_after_it_and_puts_off_no_tick(q):
    run = start_run(q)
    q.put("a", 2)
    assert q.ack(run) == ["requeued"]
    run = q.claim_one()
    q.put("a", 3, delayMs=5 * HOUR)
    q.ack(run)
    expect_next_tick(q, value=3)


@pytest.mark.parametrize("state", ["ready", "leased", "dead"])
def test_a_plain_key_becomes_a_schedule(q, state):
    q.put("a", 1, dead=state == "dead")
    running = q.claim() if state == "leased" else []
    q.put("a", 2, **HOURLY)
    q.ack(*running)
    expect_next_tick(q, value=2)


@pytest.mark.parametrize("fields", [{"collect": True}, {"dead": True}, {"expiresAt": 0}])
def test_no_put_ends_it(q, fields):
    q.put("a", **HOURLY)
    q.post("items", [{"key": "b"}, {"key": "a", **fields}]).problem(409, "wrong_type", "item 2")
    assert keys(q.walk()) == ["a"]


def test_a_delete_ends_it_even_during_a_run(q):
    run = start_run(q)
    q.delete("a")
    assert q.ack(run) == ["done"] and q.stored() == ["meta"]


def test_it_is_put_through_the_query_too(q):
    query = {"key": "a", "cron": "@hourly", "timeZone": "asia/kolkata"}
    q.api.request("PUT", f"{q.path}/item", "1", **query).expect()
    q.item("a").expect(timeZone="Asia/Kolkata", runAt=tick(q, 0) + 30 * MINUTE)


def test_a_repeat_under_an_idempotency_key_must_have_the_same_schedule(q):
    def put(cron):
        item = {"key": "a", "cron": cron}
        return q.api.request("POST", f"{q.path}/items", item, headers={"Idempotency-Key": "k"})

    assert put("@daily").json == put(" @daily\n").json == {"results": ["added"]}
    put("@hourly").problem(422, "idempotency_mismatch")


def test_many_leases_of_different_schedules_expire_together(q):
    q.set(maxAttempts=1)
    items = numbered(1200, runAt=tick(q, -1))
    q.put_all([{**item, "cron": f"{n % 60},0 * * * *"} for n, item in enumerate(items)])
    assert len(q.claim(leaseMs=SECOND) + q.claim(leaseMs=SECOND)) == 1200
    q.stack.clock.advance(2 * SECOND)
    q.counts().expect(delayed=1200, dead=0)


def test_a_clock_that_steps_back_repeats_no_tick(q):
    run = start_run(q)
    following = tick(q)
    q.stack.clock.shift(-MINUTE)
    q.ack(run)
    q.item("a").expect(tickAt=following)
    q.stack.clock.shift(-MINUTE)
    q.put("b")
    q.item("a").expect(tickAt=following, runAt=following)


def test_it_follows_a_clock_that_was_far_ahead_and_is_put_right(private_stack):
    q = Queue(private_stack(clock=Clock()))
    q.stack.clock.shift(720 * HOUR)
    q.ack(start_run(q))
    q.stack.clock.shift(-720 * HOUR)
    q.put("other", delayMs=24 * HOUR)
    q.stack.clock.shift(HOUR)
    q.ack(q.claim_one())
    q.item("a").expect(tickAt=tick(q))


def test_it_dies_in_plain_sight_on_a_host_that_lacks_its_zone(private_stack, tmp_path):
    shutil.copy("/usr/share/zoneinfo/Japan", tmp_path)
    q = Queue(private_stack(clock=Clock(), env={"TZDIR": str(tmp_path)}))
    q.put("a", **HOURLY, timeZone="Japan", runAt=0)
    (tmp_path / "Japan").write_text("")
    assert q.ack(q.claim_one()) == ["done"]
    assert "no next tick" in q.item("a").expect(state="dead")["error"]
    assert q.stack.tidings.logged("schedule_stopped")
    shutil.copy("/usr/share/zoneinfo/Japan", tmp_path)
    q.post("redrive").expect(redriven=1)
    run = q.claim_one()
    assert "tickAt" not in run and q.ack(run) == ["done"]
    expect_next_tick(q)


def test_schedules_are_found_at_once_among_other_items(q):
    q.put_all([*numbered(2500, group="g", delayMs=HOUR), {"key": "x/plain", "dead": True}])
    q.put_all([{"key": "x/b", **HOURLY}, {"key": "x/a", "group": "g", **HOURLY}])
    q.put("k000007", **HOURLY)
    (page,) = q.pages(scheduled=True)
    assert keys(page["items"]) == keys(q.walk(scheduled=True, limit=1)) == ["k000007", "x/a", "x/b"]
    for query, count in [
        ({}, 3),
        ({"prefix": "x/"}, 2),
        ({"group": "g"}, 1),
        ({"ungrouped": True}, 2),
        ({"state": "delayed"}, 3),
        ({"state": "dead"}, 0),
    ]:
        q.api.get(f"{q.path}/count", scheduled=True, **query).expect(count=count, next=None)
    q.api.delete(f"{q.path}/items", scheduled=True).expect(deleted=3, more=False)
    q.counts().expect(delayed=2499, dead=1)
    assert "schedules" not in q.stored()


def test_a_key_is_among_the_schedules_until_it_is_deleted(q):
    q.put("finished")
    q.settle("ack", q.claim(), outputs=[1])
    q.put_all([{"key": key, **HOURLY} for key in "ab"])
    go_to(q, tick(q))
    q.take(1)
    run = q.claim_one()
    assert keys(q.walk(scheduled=True)) == ["a", "b"]
    q.api.delete(f"{q.path}/items", scheduled=True).expect(deleted=2)
    q.put_all([{"key": key} for key in "ab"])
    q.ack(run)
    assert q.walk(scheduled=True) == [] and q.count(scheduled=True) == 0
    q.output("finished").expect(output=1)
