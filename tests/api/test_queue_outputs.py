"""What consumers send along with their acks and retries cannot fill Redis."""

import pytest
from queues import KIB, MIB, Queue, keys, numbered

LARGE = "x" * (250 * KIB)


@pytest.fixture
def q(private_stack):
    return Queue(private_stack())


def finish(q, count, output, at_once=8):
    q.put_all(numbered(count))
    while claimed := q.claim(max=at_once):
        assert set(q.settle("ack", claimed, outputs=[output] * len(claimed))) == {"done"}
    return keys(numbered(count))


def limit_memory(q, size):
    q.redis.config_set("maxmemory", size)


@pytest.mark.parametrize("maxmemory, bound", [(0, 64 * MIB), (24 * MIB, 6 * MIB)])
def test_the_oldest_outputs_give_way_and_their_readers_are_told(q, maxmemory, bound):
    limit_memory(q, maxmemory)
    fitting = bound // len(LARGE)
    names = finish(q, fitting + 20, LARGE)
    for name in names[:19]:
        q.output(name, waitMs=25000).problem(410, "gone", "done", "not kept")
    for name in (names[20], names[-1]):
        q.output(name).expect(200, state="done", output=LARGE)
    assert q.put(names[0]) == "added"
    q.output(names[0]).expect(200, state="pending")
    q.api.delete(q.path).expect(204)
    assert q.stored() == []


@pytest.mark.parametrize("removal", ["put", "delete"])
def test_outputs_that_are_gone_take_no_room(q, removal):
    def run(key, output):
        q.put(key)
        assert q.settle("ack", q.claim(), outputs=[output]) == ["done"]

    limit_memory(q, 24 * MIB)
    run("mine", "y" * 100)
    for number in range(30):
        run("ab"[number % 2], LARGE)
        if removal == "delete":
            q.api.delete(f"{q.path}/items", prefix="ab"[number % 2]).expect(200)
    q.output("mine").expect(200, output="y" * 100)
    held = 102 + (2 * (len(LARGE) + 2) if removal == "put" else 0)
    assert q.number("output_bytes") == held


def test_outputs_that_have_expired_take_no_room(timed, queue):
    q = Queue(timed, queue)
    finish(q, 3, LARGE)
    timed.clock.advance(3_600_001)
    finish(q, 1, "y" * 100)
    assert q.number("output_bytes") == 102


def test_the_outputs_of_many_queues_leave_room_for_others(q):
    limit_memory(q, 16 * MIB)
    for number in range(8):
        finish(Queue(q.stack, f"q{number}"), 12, LARGE, at_once=1)
    assert q.redis.info()["used_memory"] < 13 * MIB
    Queue(q.stack, "q7").output("k000011").problem(410, "gone", "memory")
    q.api.post("/boards/bystander/events", {}).expect(201)


def test_a_full_redis_takes_acks_and_keeps_only_tiny_outputs(q):
    q.put_all(numbered(2))
    claimed = q.claim()
    waiting = q.api.send("GET", f"{q.path}/output", key="k000000", waitMs=55000)
    limit_memory(q, 1)
    assert q.settle("ack", claimed, outputs=[LARGE, {"ok": True}]) == ["done", "done"]
    waiting.reply().problem(410, "gone", "memory")
    q.output("k000001").expect(200, output={"ok": True})


def test_tiny_outputs_are_bounded_in_number(q):
    limit_memory(q, 8 * MIB)
    names = finish(q, 5000, None, at_once=500)
    assert q.redis.hlen(q.redis_key("outputs")) == 2 * MIB // 512
    q.output(names[0]).problem(404, "not_found", "room")
    q.output(names[-1]).expect(200, output=None)


def test_a_full_redis_keeps_only_the_start_of_an_error(q):
    q.put("a")
    claimed = q.claim_one()
    limit_memory(q, 1)
    assert q.retry(claimed, error="€" * KIB, dead=True) == ["dead"]
    q.item("a").expect(error="€" * 33 + " [cut: Redis is short of memory]")
