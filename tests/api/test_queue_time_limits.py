"""`expiresAt`, and the settings `timeoutMs` and `backoff`."""

import pytest
from queues import HOUR, MINUTE, SECOND, Queue, keys, numbered


@pytest.fixture
def q(timed, queue):
    return Queue(timed, queue)


def soon(q):
    return q.stack.clock.now_ms + MINUTE


def wait(q, ms):
    q.stack.clock.advance(ms)


@pytest.mark.parametrize("fields", [{}, {"priority": 1}, {"group": "g"}, {"delayMs": HOUR}])
@pytest.mark.parametrize("looks_first", [True, False])
def test_an_item_dies_at_its_moment(q, fields, looks_first):
    moment = soon(q)
    q.put_all([{"key": "a", "expiresAt": moment, **fields}, {"key": "b"}])
    wait(q, MINUTE - 1)
    q.counts().expect(dead=0)
    wait(q, 1)
    if looks_first:
        q.counts().expect(ready=1, delayed=0, dead=1)
    assert keys(q.claim()) == ["b"]
    q.item("a").expect(state="dead", error="expired", expiresAt=moment, attempts=0)
    q.output("a").expect(state="dead", error="expired")


def test_an_item_that_is_in_time_leaves_nothing(q):
    q.put_all(numbered(2, expiresAt=soon(q)))
    (taken,), running = q.take(1), q.claim_one()
    assert taken["expiresAt"] == running["expiresAt"] == soon(q)
    wait(q, 2 * MINUTE)
    assert q.ack(running) == ["done"] and q.stored() == ["meta"]


@pytest.mark.parametrize("fails_at", [0, 2 * MINUTE])
def test_a_failed_item_is_not_tried_again_after_it(q, fails_at):
    q.put("a", expiresAt=soon(q))
    running = q.claim_one()
    wait(q, fails_at)
    assert q.retry(running, delayMs=HOUR) == ["dead" if fails_at else "retrying"]
    wait(q, MINUTE)
    q.item("a").expect(state="dead", error="expired")


def test_a_duration_is_not_taken_for_a_moment(q):
    for duration in (3600, 15 * MINUTE):
        reply = q.post("items", {"key": "a", "expiresAt": duration})
        reply.problem(400, "invalid_argument", "looks like a duration")


def test_the_latest_put_decides(q):
    q.put_all(numbered(3, expiresAt=soon(q)))
    q.put("k000000")
    q.put("k000001", expiresAt=soon(q) + HOUR)
    q.put("late", expiresAt="2020-01-01T00:00:00Z")
    wait(q, MINUTE)
    assert keys(q.take()) == ["k000000", "k000001"]
    assert q.put("k000002") == "replaced" and keys(q.take()) == ["k000002"]


def test_many_that_expire_together_hide_no_other_and_no_redrive_revives_them(q):
    q.put_all([*numbered(2600, expiresAt=soon(q)), {"key": "sound"}])
    wait(q, MINUTE)
    q.retry(q.claim_one(), dead=True)
    seen = q.item("k000000").json
    steps = [q.post("redrive").expect() for _ in range(3)]
    assert sum(step["redriven"] for step in steps) == 1 and not steps[-1]["more"]
    q.counts().expect(ready=1, dead=2600)
    assert q.item("k000000").json == seen
    before = q.api.get(f"{q.path}/count", state="dead")["before"]
    steps = q.steps("DELETE", "items", state="dead", before=before)
    assert sum(step["deleted"] for step in steps) == 2600


def test_counts_are_exact_after_many_expire_together(q):
    q.put_all(numbered(5000, expiresAt=soon(q))[::-1])  # so the backlog goes stale from its end
    wait(q, MINUTE)
    q.counts().expect(ready=0, dead=5000)
    assert not q.stack.tidings.logged("queue_repairing")


@pytest.mark.parametrize("fields", [{"priority": 1}, {"group": "g"}])
def test_a_claim_does_not_wait_for_expired_items_that_are_not_in_its_way(q, fields):
    q.put_all([*numbered(1100, expiresAt=soon(q)), {"key": "sound", **fields}])
    wait(q, MINUTE)
    assert keys(q.claim()) == ["sound"]
    assert q.redis.zcard(q.redis_key("expiries")) > 0


@pytest.mark.parametrize("lease_ms", [20 * SECOND, HOUR])
def test_no_attempt_outlasts_the_time_limit(q, lease_ms):
    q.set(timeoutMs=MINUTE, backoff={"firstMs": HOUR})
    q.put("a", error="earlier")
    running = q.claim_one(leaseMs=lease_ms)
    assert running["timeoutMs"] == MINUTE
    for options in ({}, {}, {"leaseMs": HOUR}):
        wait(q, 15 * SECOND)
        assert q.extend(running, **options) == ["extended"]
    q.item("a").expect(leaseEndsInMs=15 * SECOND)
    wait(q, 15 * SECOND)
    assert q.extend(running) + q.ack(running) == ["lost", "lost"]
    item = q.item("a").expect(state="delayed", error="timed out", attempts=1)
    assert 45 * MINUTE <= item["readyInMs"] <= HOUR


def test_a_job_that_hangs_frees_its_key_for_the_newer_value(q):
    q.set(timeoutMs=MINUTE)
    q.put("a", 1)
    q.claim_one()
    q.put("a", 2)
    wait(q, MINUTE)
    assert q.claim_one()["value"] == 2


def test_the_last_attempt_times_out_and_a_short_lease_only_expires(q):
    q.set(timeoutMs=MINUTE, maxAttempts=2)
    q.put("a")
    for lease_ms, state, error in ((SECOND, "ready", "lease expired"), (HOUR, "dead", "timed out")):
        assert q.claim_one(leaseMs=lease_ms).get("last", False) == (state == "dead")
        wait(q, MINUTE)
        q.item("a").expect(state=state, error=error)


def test_a_limit_that_is_set_later_stops_a_job_at_its_next_renewal(q):
    q.put("a")
    running = q.claim_one()
    assert "timeoutMs" not in running
    wait(q, 2 * MINUTE)
    q.set(timeoutMs=MINUTE)
    assert q.extend(running) == ["lost"]
    q.item("a").expect(error="timed out")


@pytest.mark.parametrize(
    "backoff, delays",
    [
        ({"firstMs": 100, "maxMs": 350}, [100, 200, 350, 350]),
        ({"maxMs": 1500}, [1000, 1500]),
        ({"firstMs": 200 * SECOND}, [200 * SECOND, 5 * MINUTE]),
        ({"firstMs": HOUR}, [HOUR, HOUR]),
    ],
)
def test_the_backoff_doubles_from_the_first_to_the_longest(q, backoff, delays):
    assert q.set(backoff=backoff)["backoff"] == {"firstMs": None, "maxMs": None, **backoff}
    q.put("a")
    for delay in delays:
        q.retry(q.claim_one())
        assert delay * 0.75 <= q.item("a")["readyInMs"] <= delay
        wait(q, delay)
