"""Producers and consumers at once, while leases are abandoned and workers are killed."""

import itertools
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException

from queues import Queue

from harness import wait_until

PRODUCERS, CONSUMERS, KEYS_EACH, KILLS, DELIVERIES_A_KILL = 2, 4, 6, 5, 150
FIRST_LEASE_MS = 300


@dataclass
class Delivery:
    """The lease began between `asked` and `received`, and was still live at `live_at`."""

    value: int
    asked: float
    received: float
    lease_ms: int
    live_at: float = 0
    may_be_done: bool = False


class Run:
    """Each key has one producer, whose values count up and serve as versions too."""

    def __init__(self, queue):
        self.queue = queue
        self.accepted = defaultdict(list)  # key: (when the put was answered, value)
        self.deliveries = defaultdict(list)
        self.delivered = 0
        self.lease_ms = FIRST_LEASE_MS  # grows if the machine is too slow to finish within it
        self.producing, self.consuming = threading.Event(), threading.Event()

    def post(self, action, body):
        """Gives None when a killed worker took the request with it."""
        try:
            reply = self.queue.post(action, body)
        except (OSError, HTTPException):
            return None
        return None if reply.status == 503 else reply.expect().json

    def produce(self, name):
        chance, values = random.Random(name), itertools.count()
        while self.producing.is_set():
            value, delay = next(values), chance.choice([0, 0, 5])
            keys = [f"{name}/{n}" for n in chance.sample(range(KEYS_EACH), 2)]
            batch = [{"key": k, "value": value, "version": value, "delayMs": delay} for k in keys]
            while not (answer := self.post("items", batch)):
                pass
            assert set(answer["results"]) <= {"added", "replaced", "parked"}
            for key in keys:
                self.accepted[key].append((time.monotonic(), value))

    def consume(self, name):
        chance = random.Random(name)
        while self.consuming.is_set():
            asked, lease_ms = time.monotonic(), self.lease_ms
            answer = self.post("claim", {"max": 3, "leaseMs": lease_ms, "waitMs": 100})
            received = time.monotonic()
            for item in answer["items"] if answer else []:
                delivery = Delivery(item["value"], asked, received, lease_ms)
                self.deliveries[item["key"]].append(delivery)
                self.delivered += 1
                action = chance.choices(["ack", "retry", "abandon"], [40, 8, 1])[0]
                if action != "abandon":
                    self.settle(action, item["lease"], delivery)

    def settle(self, action, lease, delivery):
        sent = time.monotonic()
        options = {"delayMs": 0} if action == "retry" else {}
        answer = self.post(action, {"leases": [lease], **options})
        result = answer["results"][0] if answer else "unknown"
        delivery.may_be_done = action == "ack" and result in ("done", "unknown")
        if result == "lost":
            held_ms = (time.monotonic() - delivery.asked) * 1000
            assert held_ms >= delivery.lease_ms, "a live lease was lost"
            self.lease_ms = max(self.lease_ms, 2 * delivery.lease_ms)
        elif result != "unknown":
            delivery.live_at = sent

    def is_drained(self):
        counts = self.queue.counts()
        return not any(counts[state] for state in ("ready", "delayed", "leased", "dead"))


def check_key(accepted, deliveries):
    for first, second in itertools.permutations(deliveries, 2):
        both_began = max(first.received, second.received)
        assert both_began >= min(first.live_at, second.live_at), ("two leases", first, second)
        if first.received < second.asked:
            assert first.value <= second.value, ("an older value followed", first, second)
    for delivery in deliveries:
        newest = max((value for at, value in accepted if at < delivery.asked), default=0)
        assert delivery.value >= newest, ("not the last value accepted", delivery, newest)
    _, last = accepted[-1]
    assert any(each.value == last and each.may_be_done for each in deliveries), ("lost", last)


def test_each_key_has_one_lease_and_its_last_value_is_finished(stack, private_stack, queue):
    own = private_stack("--max-attempts", 1000, redis=stack.redis, url=stack.redis_url)
    run = Run(Queue(own, queue))
    run.producing.set()
    run.consuming.set()
    with ThreadPoolExecutor(PRODUCERS + CONSUMERS) as pool:
        producers = [pool.submit(run.produce, f"p{n}") for n in range(PRODUCERS)]
        consumers = [pool.submit(run.consume, f"c{n}") for n in range(CONSUMERS)]
        try:
            for kill in range(1, KILLS + 1):
                wait_until(lambda: run.delivered >= kill * DELIVERIES_A_KILL, "deliveries")
                own.tidings.kill_worker(wait_until(own.tidings.workers, "a worker")[0])
            run.producing.clear()
            for producer in producers:
                producer.result()
            wait_until(run.is_drained, "the queue to drain")
        finally:
            run.producing.clear()
            run.consuming.clear()
            for consumer in consumers:
                consumer.result()

    assert len(run.accepted) == PRODUCERS * KEYS_EACH
    for key, accepted in run.accepted.items():
        check_key(accepted, run.deliveries[key])
