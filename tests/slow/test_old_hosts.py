"""A host of an earlier release that was left running may fail, but loses no put."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Redis, wait_until
from upgrade import snapshot
from upgrade.turnstile import Turnstile

QUEUE = "/queues/jobs"
STORED = [f"stored-{number}" for number in range(3000)]


class Hosts:
    """`old` and `new` are clients of two hosts on one Redis."""

    def __init__(self, old, new):
        self.old, self.new, self.redis, self._stack = old.api, new.api, new.redis, new

    def nothing(self):
        return []

    def store_old(self):
        return put(self.old, STORED)

    def store_new(self):
        return put(self.new, STORED)

    def convert_half(self):
        stored, turnstile = self.store_old(), self._stack.relay
        turnstile.shut()
        pending = self.new.send("GET", QUEUE)
        assert turnstile.wait_for_step() and turnstile.step() and turnstile.step()
        self._stack.tidings.kill()
        pending.close()
        turnstile.open()
        self._stack.tidings.start()
        return stored

    def convert(self):
        stored = self.store_old()
        self.new.get(QUEUE).expect(200, ready=len(stored))
        return stored

    def take_all(self):
        keys = []
        while items := self.new.post(f"{QUEUE}/take", {"max": 1000}).expect(200)["items"]:
            keys += [item["key"] for item in items]
        return keys


FENCED = [Hosts.convert_half, Hosts.convert, Hosts.store_new]


def put(api, keys):
    for first in range(0, len(keys), 1000):
        api.post(f"{QUEUE}/items", [{"key": key} for key in keys[first:][:1000]]).expect(200)
    return keys


@pytest.fixture
def hosts(release, running, private_stack):
    redis = running(Redis())
    old = private_stack(redis=redis, program=release.program, allow_loss=False)
    turnstile = running(Turnstile(redis, "jobs"))
    return Hosts(old, private_stack(redis=redis, relay=turnstile, workers=1))


class Producer:
    """Puts one new key after another."""

    def __init__(self, api):
        self.api, self.acknowledged, self.tries = api, [], 0

    def _run(self, stop):
        for key in (f"late-{number}" for number in itertools.count()):
            reply = self.api.post(f"{QUEUE}/items", {"key": key})
            if reply.status == 200:
                self.acknowledged.append(key)
            else:
                reply.problem(500, "damaged_data")
            self.tries += 1
            if stop.is_set():
                return

    def wait_for_tries(self):
        enough = self.tries + 20
        wait_until(lambda: self.tries >= enough, "the old host to answer more puts")

    @contextlib.contextmanager
    def putting(self):
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._run, stop)
            try:
                self.wait_for_tries()
                yield
                self.wait_for_tries()
            finally:
                stop.set()
                running.result()


@pytest.mark.parametrize("prepare", [Hosts.nothing, Hosts.store_old, *FENCED])
def test_every_put_that_it_acknowledges_is_delivered_in_order(hosts, prepare):
    stored, producer = prepare(hosts), Producer(hosts.old)
    with producer.putting():
        delivered = hosts.take_all()
    assert delivered + hosts.take_all() == stored + producer.acknowledged
    assert bool(producer.acknowledged) == (prepare not in FENCED)


@pytest.mark.parametrize("deleter", ["old", "new"])
@pytest.mark.parametrize("prepare", FENCED)
def test_after_a_delete_its_puts_are_all_that_the_queue_has(hosts, prepare, deleter):
    prepare(hosts)
    producer = Producer(hosts.old)
    with producer.putting():
        getattr(hosts, deleter).delete(QUEUE).expect(204)
        producer.wait_for_tries()
        delivered = hosts.take_all()
    assert delivered + hosts.take_all() == producer.acknowledged != []
    assert sorted(hosts.redis.client.keys()) == [
        "kanbo:queue-jobs-endings",
        "kanbo:queue-jobs-meta",
    ]


@pytest.mark.parametrize("prepare", FENCED)
def test_its_other_requests_are_refused_and_change_nothing(hosts, prepare):
    prepare(hosts)
    before = snapshot.take(hosts.redis)
    for method, route, body in (
        ("GET", "", None),
        ("GET", "/items", None),
        ("POST", "/claim", {}),
        ("POST", "/take", {}),
        ("POST", "/redrive", {}),
        ("DELETE", "/items?prefix=stored", None),
        ("DELETE", f"/item?key={STORED[0]}", None),
    ):
        hosts.old.request(method, QUEUE + route, body).problem(500, "damaged_data")
    assert snapshot.take(hosts.redis) == before
