"""Clients that fill and drain queues."""

import time

from ..history import OK, REFUSED, UNKNOWN, Claim, KeyedPut, LeaseUse, Put
from .client import LONGEST_WAIT_MS, Client

HOT_KEYS = 6
SHORT_LEASE_MS = 400
LONG_LEASE_MS = 20000  # while a round settles, so that the slowest machine can drain the queue


class Producer(Client):
    """Mostly overwrites a few hot keys. Others are written for a moment and never again, so that
    last values are at stake throughout the round."""

    def __init__(self, scene, queue, versioned=False):
        super().__init__(scene)
        self.queue = queue
        self.versioned = versioned

    def item(self):
        value = next(self.serials)
        hot = self.random.random() < 0.6
        key = f"hot{self.random.randrange(HOT_KEYS)}" if hot else f"cold{value // 6}"
        item = {"key": f"{self.name}/{key}", "value": value}
        if self.versioned:
            item["version"] = value
        return item | self.random.choice(({}, {}, {}, {"delayMs": 20}, {"priority": 5}))

    def step(self):
        items = [self.item() for _ in range(self.random.choice((1, 1, 1, 3)))]
        answer = self.put(items)
        results = answer.json["results"] if answer.outcome == OK else [None] * len(items)
        for item, result in zip(items, results, strict=True):
            facts = item["key"], item["value"], answer.outcome, result, self.versioned
            facts += item.get("group"), "collect" in item
            self.record(Put(self.queue, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.made_progress(answer.start)

    def put(self, items, headers=None):
        return self.call("POST", f"/queues/{self.queue}/items", items, headers)


class KeyedProducer(Producer):
    """Repeats a put under its idempotency key until it is answered, and sometimes once more."""

    def put(self, items, headers=None):
        write, attempts = f"{self.name}.{items[0]['value']}", []

        def attempt():
            answer = Producer.put(self, items, {"Idempotency-Key": write})
            attempts.append(answer)
            if answer.outcome == OK:
                replayed = answer.headers.get("idempotent-replayed") == "true"
                self.record(KeyedPut(self.queue, answer.start, answer.end, write, replayed))
            return answer

        if self.call_until_answered(attempt).outcome == OK and self.random.random() < 0.1:
            self.rests()
            attempt()
        by_outcome = {answer.outcome: answer for answer in attempts}
        best = by_outcome.get(OK) or by_outcome.get(UNKNOWN) or by_outcome[REFUSED]
        return best._replace(start=attempts[0].start, end=attempts[-1].end)


class Collector(Producer):
    """Adds its values to their keys' arrays."""

    def item(self):
        return super().item() | {"collect": True}


class Consumer(Client):
    """Mostly acknowledges. It also extends, retries, acknowledges twice, and stalls: it keeps
    a lease, and uses it about when it expires or after."""

    retries = {"delayMs": 10}, {"release": True}

    def __init__(self, scene, queue, held):
        super().__init__(scene)
        self.queue = self.duty = queue  # one consumer may take all the work
        self.wait_ms = LONGEST_WAIT_MS if held else 0
        self.stalled = []
        self.values = {}  # of the last claim, by lease

    def step(self):
        settling = self.scene.settling.is_set()
        lease_ms = LONG_LEASE_MS if settling else SHORT_LEASE_MS
        leases = self.claim(lease_ms)
        if leases and settling:
            self.use("ack", leases)
        elif leases:
            self.work(leases, lease_ms)
        if self.stalled and self.stalled[0][0] < time.monotonic():
            self.use(self.random.choice(("ack", "retry")), self.stalled.pop(0)[1])

    def claim(self, lease_ms):
        most = 100 if self.scene.settling.is_set() else self.random.choice((1, 5, 30))
        options = {"max": most, "leaseMs": lease_ms, "waitMs": self.wait_ms}
        answer = self.ask(options)
        items = answer.json["items"] if answer.outcome == OK else []
        for item in items:
            collected = item["value"] if item.get("collect") else None
            value = collected[-1] if collected else item["value"]
            facts = item["key"], value, item["lease"], lease_ms / 1000
            facts += item.get("group"), item["attempt"], collected
            facts += item.get("timeoutMs", 0) / 1000 or None, self.scene.tick_of(item)
            self.record(Claim(self.queue, answer.start, answer.end, *facts))
            self.made_progress(answer.end)
        self.values = {item["lease"]: item["value"] for item in items}
        return list(self.values)

    def ask(self, options):
        return self.call("POST", f"/queues/{self.queue}/claim", options)

    def work(self, leases, lease_ms):
        chance = self.random.random()
        if chance < 0.1:
            self.use("extend", leases, leaseMs=lease_ms)
        if self.random.random() < 0.04:
            due = time.monotonic() + self.random.uniform(0.5, 2) * lease_ms / 1000
            self.stalled.append((due, leases))
        elif chance > 0.9:
            self.use("retry", leases, **self.random.choice(self.retries))
        elif self.use("ack", leases) != OK or self.random.random() < 0.05:
            self.use("ack", leases)

    def use(self, action, leases, **options):
        if action == "retry" and not options:
            options = {"delayMs": 0}  # the default grows to minutes
        answer = self.call("POST", f"/queues/{self.queue}/{action}", {"leases": leases, **options})
        self.note(action, leases, answer, "results", "outputs" in options)
        return answer.outcome

    def note(self, action, leases, answer, field, has_output=False):
        results = answer.json[field] if answer.outcome == OK else [None] * len(leases)
        for lease, result in zip(leases, results, strict=True):
            facts = lease, action, answer.outcome, result, has_output
            self.record(LeaseUse(self.queue, answer.start, answer.end, *facts))
