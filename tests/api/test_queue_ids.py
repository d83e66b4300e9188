"""The `id` of a delivery, by which a receiver can tell a repeat from new work."""

import pytest
from queues import HOUR, Queue


@pytest.fixture
def q(timed, queue):
    return Queue(timed, queue)


def claim(q):
    return q.claim_one(ids=True)


def finish(q):
    item = claim(q)
    q.ack(item)
    return item["id"]


@pytest.mark.parametrize("fields", [{}, {"collect": True}, {"cron": "@hourly", "runAt": 0}])
def test_it_is_the_same_on_every_attempt(q, fields):
    q.put("a", 1, **fields)
    first = claim(q)
    q.retry(first, delayMs=0)
    second = claim(q)
    if "cron" in fields:
        q.put("a", 1, **fields)
    q.pass_time(HOUR)
    assert first["id"] == second["id"] == claim(q)["id"]


def test_it_differs_for_each_put_of_the_same_value(q):
    ids = []
    for _ in range(2):
        q.put("a", 1)
        ids.append(finish(q))
        q.put("a", 1)
        for options in ({"dead": True}, {"delayMs": 0}, {"release": True}):
            item = claim(q)
            q.retry(item, **options)
            ids.append(item["id"])
            q.put("a", 1)
        q.api.delete(q.path).expect(204)
        q.stack.clock.advance(1)
    assert len(set(ids)) == 8


def test_it_differs_for_each_run_of_a_schedule(q):
    q.put("a", 1, cron="@hourly")
    ids = []
    for _ in range(2):
        q.put("a", 1)
        ids.append(finish(q))
        q.stack.clock.advance(HOUR)
        ids.append(finish(q))
    assert len(set(ids)) == 4


def test_a_sender_is_told_whether_the_queue_has_its_own_backoff(q):
    q.put_all([{"key": "a"}, {"key": "b"}])
    assert "backoff" not in q.claim_one(ids=True, max=1)
    q.set(backoff={"maxMs": HOUR})
    assert claim(q)["backoff"] == {"firstMs": 1000, "maxMs": HOUR}
