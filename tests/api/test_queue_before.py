"""The guard `before`: a delete takes only what was counted, as it was counted."""

import random
from collections.abc import Callable
from itertools import count

import pytest
from queues import HOUR, KIB, MINUTE, STATES, Queue, keys, numbered

from harness import Clock, wait_until

HOURLY = {"cron": "0 * * * *"}


@pytest.fixture
def q(timed, queue):
    timed.clock.advance(-timed.clock.now_ms % HOUR + 10 * MINUTE)
    return Queue(timed, queue)


def counted(q: Queue, total: int, **query) -> Callable[[], int]:
    """Counts, and returns a function that deletes what was counted and says how many that was."""
    query = {"prefix": "k", **query}
    query["before"] = q.api.get(f"{q.path}/count", **query).expect(count=total)["before"]

    def delete() -> int:
        left = q.count(**query)
        return q.api.delete(f"{q.path}/items", **query).expect(deleted=left, more=False)["deleted"]

    return delete


def later(q: Queue, ms: float = 0.001) -> None:
    q.stack.clock.shift(ms)


def test_keys_that_failed_after_the_count_are_not_deleted_as_delayed(stack, queue):
    q = Queue(stack, queue)
    q.put_all([{"key": "k", "delayMs": HOUR}, *numbered(20)])
    delete = counted(q, 1, state="delayed")
    q.retry(*q.claim(), delayMs=HOUR)
    assert delete() == 1
    assert keys(q.walk(state="delayed")) == keys(numbered(20))


# The fields of a put before the count, and those of one after it.
PUTS = {
    "in the backlog": ({}, {}),
    "in the backlog, with options": ({}, {"version": 1}),
    "in the backlog, large": ({}, {"value": "v" * KIB}),
    "in lines": ({"priority": 1}, {}),
    "delayed": ({"runAt": "2100-01-01T00:00:00Z"},) * 2,
    "dead": ({"dead": True},) * 2,
    "a schedule": (HOURLY, HOURLY),
    "collecting": ({"collect": True},) * 2,
    "moved": ({"group": "a"}, {"group": "b"}),
}


@pytest.mark.parametrize("first, second", PUTS.values(), ids=PUTS)
def test_a_key_that_is_put_in_the_microsecond_of_the_count_stays(q, first, second):
    q.put_all([{"key": key, **first} for key in ("k", "k", "k2", "k2")])
    deletes = counted(q, 2, state=q.item("k")["state"]), counted(q, 2)
    q.put_all([{"key": "k", "value": "new", **second}])
    assert [delete() for delete in deletes] == [1, 0]
    assert keys(q.walk()) == ["k"] and counted(q, 1)() == 1


@pytest.mark.parametrize("end", [lambda q, item: None, Queue.ack, Queue.retry])
def test_a_key_that_is_parked_a_second_time_stays(q, end):
    q.put("k", 1)
    item = q.claim_one()
    q.put("k", 2)
    deletes = counted(q, 1, state="leased"), counted(q, 1)
    q.put("k", 3)
    end(q, item)
    assert [delete() for delete in deletes] == [0, 0]


def test_a_key_that_is_moved_into_the_counted_group_stays(q):
    q.put_all([{"key": "k", "group": "a"}, {"key": "k2", "group": "b"}])
    delete = counted(q, 1, group="b")
    q.put("k", group="b")
    assert delete() == 1 and keys(q.walk()) == ["k"]


def test_an_overwritten_key_stays_through_a_claim_and_a_rebuild(q):
    q.put_all([{"key": "k"}, {"key": "k2"}, {"key": "k3", "delayMs": HOUR}])
    deletes = counted(q, 1, state="delayed"), counted(q, 3)
    later(q)
    q.put("k", "new")
    overwritten, failing = q.claim()
    assert overwritten["value"] == "new"
    q.retry(failing)
    q.redis.delete(q.redis_key("lines"))
    assert [delete() for delete in deletes] == [1, 1] and keys(q.walk()) == ["k"]


def test_only_an_overwritten_record_grows_and_it_stays_plain(q):
    q.put_all([{"key": key} for key in ("once", "often", "often", "often", "slow")])
    q.put("slow", maxDelayMs=0)
    sizes = [q.redis.hstrlen(q.redis_key("items"), key) for key in ("once", "often", "slow")]
    assert [size - len("null") for size in sizes] == [34, 40, 40]


def time_out(q, _):
    later(q, MINUTE)
    q.counts().expect(leased=0)


DELAYS = {
    "retry": Queue.retry,
    "release": lambda q, item: q.retry(item, release=True, delayMs=HOUR),
    "timeout": time_out,
}


@pytest.mark.parametrize("delay", DELAYS.values(), ids=DELAYS)
def test_a_key_that_is_delayed_after_the_count_is_deleted_only_without_a_state(q, delay):
    q.set(timeoutMs=MINUTE)
    q.put("k")
    item = q.claim_one()
    deletes = counted(q, 0, state="delayed"), counted(q, 1)
    later(q)
    delay(q, item)
    q.counts().expect(delayed=1)
    assert [delete() for delete in deletes] == [0, 1]


@pytest.mark.parametrize("run", [Queue.take, lambda q: q.ack(*q.claim())], ids=["take", "ack"])
def test_a_schedule_that_has_run_since_the_count_is_not_deleted_as_delayed(q, run):
    q.put("k", **HOURLY)
    later(q, HOUR)
    delete = counted(q, 0, state="delayed")
    later(q)
    run(q)
    assert delete() == 0 and counted(q, 1, state="delayed")() == 1


def test_a_parked_value_whose_delay_shows_after_the_count_is_not_deleted_as_delayed(q):
    q.put("k")
    item = q.claim_one()
    q.put("k", delayMs=HOUR)
    delete = counted(q, 0, state="delayed")
    later(q)
    q.ack(item)
    assert delete() == 0 and counted(q, 1, state="delayed")() == 1


def test_a_key_that_gets_its_place_back_from_a_claim_is_not_deleted_as_ready(private_stack):
    q = Queue(private_stack(clock=Clock()))
    q.claim()  # so that Redis knows the script
    q.put("k")
    delete = counted(q, 1, state="ready")
    q.redis.execute_command("CLIENT", "PAUSE", HOUR, "WRITE")
    with q.stack.fastcgi() as web_server:
        web_server.send("POST", f"{q.path}/claim", {"leaseMs": HOUR})
        wait_until(lambda: q.redis.info("clients")["blocked_clients"], "the claim to reach Redis")
    q.stack.settle()
    later(q)
    q.redis.execute_command("CLIENT", "UNPAUSE")
    q.stack.settle()
    assert delete() == 0 and counted(q, 1, state="ready")() == 1


def test_a_key_that_died_after_the_count_stays_when_a_redrive_passes_over_it(q):
    soon = q.stack.clock.now_ms + MINUTE
    q.put_all([{"key": "k", "expiresAt": soon}, {"key": "k2", "expiresAt": soon, "dead": True}])
    deletes = counted(q, 1, state="dead"), counted(q, 2)
    later(q, MINUTE)
    q.post("redrive").expect(redriven=0)
    assert [delete() for delete in deletes] == [1, 0] and keys(q.walk()) == ["k"]


def test_the_outputs_and_versions_of_finished_keys_stay(q):
    q.put_all([{"key": "k", "version": 2}, {"key": "k2"}])
    q.settle("ack", q.claim(max=1), outputs=[1])
    assert counted(q, 1)() == 1
    q.output("k").expect(output=1)
    assert q.put("k", version=1) == "stale"


def test_a_queue_that_was_made_anew_loses_nothing(q):
    q.put_all(numbered(3))
    delete = counted(q, 3)
    q.api.delete(q.path).expect(204)
    later(q)
    q.put_all(numbered(3))
    assert delete() == 0


# As upkeep of many steps does, for the two seconds from ARGV[1].
SPARE_LEASES = """
local numbers = { spared_from = ARGV[1] * 1000, spared_until = (ARGV[1] + 2000) * 1000 }
local state = redis.call('HGET', KEYS[1], 'state'):sub(1, 57) .. cmsgpack.pack(numbers)
redis.call('HSET', KEYS[1], 'state', state)
"""


@pytest.mark.parametrize("attempts, state", [(1, "dead"), (2, "ready")])
def test_a_lease_that_was_spared_at_the_count_ends_after_it(q, attempts, state):
    q.set(maxAttempts=attempts)
    q.put("k")
    q.claim_one(leaseMs=1500)
    q.redis.eval(SPARE_LEASES, 1, q.redis_key("meta"), q.stack.clock.now_ms)
    later(q, 1600)
    before = q.api.get(f"{q.path}/count", state="leased").expect(count=1)["before"]
    later(q, MINUTE)
    q.post("redrive", {"before": before}).expect(redriven=0, more=False)
    q.api.delete(f"{q.path}/items", state=state, before=before).expect(deleted=0)
    q.item("k").expect(state=state)


class Traffic:
    """Producers, workers and an operator, at random. No two puts have the same value."""

    def __init__(self, q: Queue, seed: int):
        self.q, self.random, self.values, self.leases = q, random.Random(seed), count(), []

    def key(self) -> str:
        return f"k{self.random.randrange(16):02}"

    def put(self) -> None:
        expiring = {"expiresAt": self.q.stack.clock.now_ms + MINUTE}
        kinds = [{}, {}, {"group": "g"}, {"delayMs": HOUR}, {"dead": True}, expiring, HOURLY]
        for _ in range(2):
            item = {"key": self.key(), "value": next(self.values), **self.random.choice(kinds)}
            assert self.q.post("items", item).status in (200, 409)  # a schedule refuses some

    def claim(self) -> None:
        self.leases += self.q.claim(max=3, leaseMs=self.random.choice([MINUTE, 5 * HOUR]))

    def settle(self) -> None:
        retries = [{}, {"delayMs": 0}, {"delayMs": HOUR}, {"dead": True}, {"release": True}]
        endings = [("ack", {}), ("extend", {}), *(("retry", options) for options in retries)]
        action, options = self.random.choice(endings)
        self.random.shuffle(self.leases)
        self.q.settle(action, self.leases[:2], **options)
        del self.leases[:2]

    def operate(self) -> None:
        action, body = self.random.choice(
            [("redrive", {}), ("take", {}), ("release", {"keys": [self.key(), self.key()]})]
        )
        self.q.post(action, body).expect()

    def wait(self) -> None:
        later(self.q, self.random.choice([1000, MINUTE, HOUR]))

    def run(self, steps: int) -> None:
        acts = [self.put, self.claim, self.settle, self.operate, self.wait]
        for act in self.random.choices(acts, [4, 3, 3, 1, 1], k=steps):
            later(self.q)
            act()


FILTERS = [{}, {"group": "g"}, {"scheduled": True}, *({"state": state} for state in STATES)]


@pytest.mark.parametrize("query", FILTERS, ids=str)
def test_whatever_happens_a_delete_takes_only_what_was_counted(q, query):
    traffic, deletions, spared = Traffic(q, FILTERS.index(query)), 0, 0
    for _ in range(15):
        traffic.run(10)
        shown = {item["key"]: item for item in q.walk(**query)}
        delete = counted(q, len(shown), **query)
        traffic.run(5)
        matching, total = q.walk(**query), delete()
        left = set(keys(q.walk(**query)))
        assert total == len(matching) - len(left)
        for item in matching:
            key, old = item["key"], shown.get(item["key"], {})
            if key not in left:
                assert old and item["value"] == old["value"], item
            elif old and item["value"] == old["value"]:
                is_touched = item["tag"] != old["tag"]
                assert is_touched and ("state" in query or item["state"] == "dead"), item
        deletions, spared = deletions + total, spared + len(left)
    assert deletions and spared
