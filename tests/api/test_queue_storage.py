"""A queue and its Redis: what is left behind, full memory and long queues."""

import pytest
from queues import HOUR, KIB, MIB, MINUTE, VERSION_SUFFIXES, Queue, keys, numbered

LARGE = "v" * KIB  # too large to be kept in the item's record


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def after_expiry(q):
    q.claim()
    q.pass_time(HOUR)
    q.take()


def after_death(q):
    q.retry(*q.claim(), dead=True, error="no")
    q.post("redrive")
    q.ack(*q.claim())


def after_parking(q):
    first = q.claim()
    q.put_all(numbered(3, priority=4))
    q.ack(*first)
    q.ack(*q.claim())


WAYS_TO_FINISH = {
    "ack": lambda q: q.ack(*q.claim()),
    "take": Queue.take,
    "delete": lambda q: q.delete_prefix("k"),
    "expiry": after_expiry,
    "death": after_death,
    "parking": after_parking,
}


@pytest.mark.parametrize("value", [1, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("finish", WAYS_TO_FINISH.values(), ids=WAYS_TO_FINISH)
def test_finished_items_leave_only_the_queues_counters(q, finish, value):
    q.put_all(numbered(3, value=value))
    finish(q)
    assert q.stored() == ["meta"] and q.redis.hstrlen(q.redis_key("meta"), "state") < 100


def test_a_finished_items_version_expires(timed, queue):
    q = Queue(timed, queue)
    q.put("a", version=1)
    q.take()
    assert q.stored() == ["meta", *VERSION_SUFFIXES]
    for suffix in VERSION_SUFFIXES:
        assert q.redis.pttl(q.redis_key(suffix)) == HOUR


def test_a_queue_that_is_never_idle_sheds_old_versions(q):
    q.put_all(numbered(50, version=1))
    q.take()
    q.pass_time(HOUR)
    q.put("recent", version=1)
    q.take()
    assert q.redis.hkeys(q.redis_key("versions")) == ["recent"]
    for suffix in ("versionindex", "versiontimes"):
        assert q.redis.zrange(q.redis_key(suffix), 0, -1) == ["recent"]


def test_order_survives_a_clock_that_steps_back(q):
    q.put("first")
    q.pass_time(HOUR)
    q.put("second")
    q.pass_time(-HOUR)
    q.put("third")
    assert keys(q.claim()) == ["first", "second", "third"]


def test_a_full_queue_refuses_new_keys_whole_but_takes_overwrites(stack, private_stack, queue):
    q = Queue(private_stack("--max-queue-items", 3, redis=stack.redis, url=stack.redis_url), queue)
    q.post("items", numbered(4)).problem(507, "full", "--max-queue-items")
    assert q.stored() == []
    q.put_all(numbered(3))
    q.retry(q.claim_one(max=1), dead=True)
    before = q.snapshot()
    q.post("items", numbered(4, value="new")).problem(507, "full")
    assert q.snapshot() == before
    assert q.put("k000001") == "replaced"
    q.take(1)
    assert q.put("another") == "added"


def test_out_of_memory_puts_are_refused_whole_and_consumers_drain_the_queue(private_stack):
    q = Queue(private_stack())
    q.put_all(numbered(6, version=1))
    q.redis.config_set("maxmemory", 1)
    before = q.snapshot()
    for batch in (numbered(1), numbered(9), {"key": "new"}):
        q.post("items", batch).problem(507, "full", "memory")
    assert q.snapshot() == before
    q.counts().expect(ready=6)
    assert len(q.walk()) == 6

    first, second, third = q.claim(max=3)
    assert q.extend(first, leaseMs=HOUR) + q.ack(first) == ["extended", "done"]
    assert q.retry(second, delayMs=0) + q.retry(third, dead=True) == ["retrying", "dead"]
    q.post("redrive").expect(redriven=1)
    q.delete("k000005")
    assert len(q.take()) == 4
    q.api.delete(q.path).expect(204)
    assert q.stored() == []


def test_redriving_and_deleting_go_in_bounded_steps(q):
    q.put_all(numbered(2500))
    while claimed := q.claim():
        q.retry(*claimed, dead=True)
    steps = [(1000, True), (1000, True), (500, False)]
    for count, more in steps:
        q.post("redrive").expect(redriven=count, more=more)
    for count, more in steps:
        q.delete_prefix("k").expect(deleted=count, more=more)
    assert q.stored() == ["meta"]


def commands_in_a_round(q):
    q.redis.config_resetstat()
    q.put_all([{"key": "k000001"}, {"key": "new"}])
    q.ack(*q.claim(max=5))
    q.counts()
    next(q.pages(limit=5))
    return q.stack.redis.calls("hget", "hmget", "hset", "hdel", "zrange", "zadd", "zrem")


def test_delays_that_end_together_cost_no_extra_work_and_keep_their_order(private_stack):
    stack, rounds = private_stack(), []
    for size in (10, 20000):
        q = Queue(stack, f"round-{len(rounds)}")
        q.put_all(numbered(size, delayMs=HOUR))
        q.put("urgent", delayMs=HOUR, priority=1)
        q.pass_time(HOUR)
        rounds.append(commands_in_a_round(q))
        q.item("urgent").expect(404)
        assert keys(q.claim(max=2)) == ["k000004", "k000005"]
    assert rounds[0] == rounds[1] > 0


@pytest.mark.parametrize("action", ["claim", "take"])
@pytest.mark.parametrize("filler", ["k", "/", '"', "\x01"])
def test_long_keys_come_in_order_in_replies_of_bounded_size(timed, queue, action, filler):
    q = Queue(timed, queue)
    names = [f"{n:03}" + filler * 4000 for n in range(300)]
    for first in range(0, len(names), 20):
        q.put_all([{"key": name} for name in names[first:][:20]])
    assert len(q.api.get(f"{q.path}/items").text) < 1.1 * MIB
    delivered = []
    while (reply := q.post(action, {"max": 1000}))["items"]:
        assert len(reply.text) < 1.1 * MIB
        delivered += keys(reply["items"])
    assert delivered == names
    q.counts().expect(ready=0, delayed=0, leased=300 if action == "claim" else 0)


def test_errors_full_of_escapes_keep_a_page_bounded(q):
    q.put_all(numbered(120))
    q.retry(*q.claim(), dead=True, error="\x01" * 4000)
    assert len(q.api.get(f"{q.path}/items").text) < 1.1 * MIB
    assert len(q.walk()) == 120


def test_a_lease_ends_on_time_after_the_clock_steps_back(timed, queue):
    q = Queue(timed, queue)
    q.put("a")
    q.pass_time(HOUR)
    q.claim_one(leaseMs=300)
    q.pass_time(-HOUR)
    timed.clock.advance(299)
    q.counts().expect(ready=0, leased=1)
    timed.clock.advance(1)
    q.counts().expect(ready=1, leased=0)
    assert q.claim_one()["attempt"] == 2


def test_a_batch_leaves_only_its_keys_among_the_leased(q):
    q.put_all(numbered(50))
    claimed = q.claim()
    assert q.redis.zrange(q.redis_key("leased"), 0, -1) == keys(claimed)


def test_deleted_keys_do_not_pile_up_behind_one_that_waits(q):
    q.put_all([{"key": "first"}, {"key": "second"}])
    for _ in range(5):
        q.put_all(numbered(1000))
        q.delete_prefix("k").expect(deleted=1000)
    q.put("third")
    assert q.redis.llen(q.redis_key("backlog")) <= 1001
    assert keys(q.take()) == ["first", "second", "third"]
    assert q.stored() == ["meta"]


@pytest.mark.parametrize("in_front", [[], ["a"]])
def test_a_long_run_of_deleted_keys_hides_no_item_and_keeps_the_order(timed, queue, in_front):
    q = Queue(timed, queue)
    rest = [{"key": f"z{n:04}"} for n in range(1500)]
    q.put_all([*({"key": key} for key in in_front), *numbered(3000), *rest])
    timed.clock.advance(5)
    q.put("late", delayMs=5)
    timed.clock.advance(5)
    assert sum(step["deleted"] for step in q.steps("DELETE", "items", prefix="k")) == 3000
    q.counts().expect(ready=len(in_front) + 1501, oldestAgeMs=10)
    delivered = []
    while taken := q.take():
        delivered += keys(taken)
    assert delivered == [*in_front, *keys(rest), "late"]


def test_a_step_over_long_keys_is_short(q):
    names = [f"{n:03}".ljust(4 * KIB, "k") for n in range(150)]
    q.put_all([{"key": name, "dead": True} for name in names])
    counts = [step["count"] for step in q.steps("GET", "count", state="dead")]
    assert sum(counts) == 150 and max(counts) < 75
    assert keys(q.walk(state="dead")) == names
    assert q.post("redrive").expect(more=True)["redriven"] < 75
    assert q.delete_prefix("0").expect(more=True)["deleted"] < 75


def test_a_drained_queue_is_forgotten_whole_but_no_other(timed_stack, queue):
    q = Queue(timed_stack("--forget", f"{queue}=1m"), queue)

    def lives():
        return {suffix: q.redis.pttl(q.redis_key(suffix)) for suffix in q.stored()}

    q.put_all([{"key": "a", "version": 1}, {"key": "b"}])
    q.settle("ack", q.claim(max=1), outputs=[1])
    assert lives()["meta"] == -1
    q.take()
    assert list(lives().values()) == [MINUTE] * 7
    q.put("c", delayMs=HOUR)
    assert lives()["meta"] == -1 and set(lives().values()) == {-1, HOUR}
    q.counts().expect(puts=3)
    kept = Queue(q.stack, f"{queue}-kept")
    kept.put("a")
    kept.take()
    assert kept.redis.pttl(kept.redis_key("meta")) == -1


def test_a_queue_is_not_forgotten_while_it_has_settings(timed_stack, queue):
    q = Queue(timed_stack("--forget", f"{queue}=1m"), queue)
    rate = {"max": 1, "perMs": HOUR}
    q.put("a")
    q.take()
    q.set(rate=rate)
    q.put("b")
    q.take()
    q.set(paused=True)
    q.stack.clock.advance(2 * MINUTE)
    q.api.get(f"{q.path}/settings").expect(paused=True, rate=rate)
    q.put("c")
    assert q.claim() == []
    q.set(paused=False)
    assert q.claim() == []
    q.delete("c")
    q.set(rate=None)
    q.stack.clock.advance(MINUTE + 1)
    assert q.stored() == []
