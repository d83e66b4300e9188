"""Clients that put jobs with logs, work them and cancel them. watchers.py has the readers.

Each key is put once and never redriven, so it has one log.
"""

import threading
import time
from collections import Counter

from ..history import OK, REFUSED, LogWrite, Put, Setting
from .client import Client
from .queues import SHORT_LEASE_MS, Consumer
from .upkeep import Limiter, Redriver

FOLLOW_SECONDS = 4  # longer than a lease and the time in which a reader must learn of its end
LOST = 409


class Jobs:
    """The keys of a queue, oldest first: all that were sent, and those that were accepted."""

    def __init__(self, queue):
        self.queue = queue
        self.sent, self.accepted = [], []
        self.was_followed = threading.Event()

    def put(self, client, count=1):
        """No key is a prefix of another."""
        values = range(len(self.sent), len(self.sent) + count)
        items = [{"key": f"job{value:06}", "value": value, "log": True} for value in values]
        keys = [item["key"] for item in items]
        self.sent += keys
        answer = client.call("POST", f"/queues/{self.queue}/items", items)
        results = answer.json["results"] if answer.outcome == OK else [None] * count
        for key, value, result in zip(keys, values, results, strict=True):
            facts = key, value, answer.outcome, result
            client.record(Put(self.queue, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.accepted += keys
            client.made_progress(answer.start)
        return answer.outcome


class LogProducer(Client):
    slowness = 3

    def __init__(self, scene, jobs):
        super().__init__(scene)
        self.jobs = jobs

    def step(self):
        self.jobs.put(self, self.random.choice((1, 1, 3)))


class LogWorker(Consumer):
    """Logs lines before it ends a lease, and sometimes after. It also vanishes, for good or until
    about when its lease expires. A line names its lease, and so does an output."""

    retries = {"delayMs": 10}, {"release": True}, {"dead": True}

    def __init__(self, scene, queue, held):
        super().__init__(scene, queue, held)
        self.keys, self.lines_sent = {}, Counter()  # by lease

    def ask(self, options):
        answer = super().ask(options)
        self.keys |= {item["lease"]: item["key"] for item in answer.json.get("items", ())}
        return answer

    def work(self, leases, lease_ms):
        self.log(leases)
        chance = self.random.random()
        if chance < 0.15:
            due = time.monotonic() + self.random.uniform(0.5, 2) * lease_ms / 1000
            self.stalled.append((due, leases))
        elif chance < 0.4 and self.rests():
            self.use("retry", leases, **self.random.choice(self.retries))
        elif chance < 0.9 and self.rests():
            self.use("ack", leases)

    def use(self, action, leases, **options):
        self.log(leases)
        outputs = {"outputs": leases} if action == "ack" else {}
        outcome = super().use(action, leases, **options, **outputs)
        if self.random.random() < 0.3:
            self.log(leases)
        return outcome

    def log(self, leases):
        """Repeats them under one idempotency key until they are answered, and at times after."""
        parts = [self.part(lease) for lease in leases]
        headers = {"Idempotency-Key": f"{self.name}.{next(self.serials)}"}
        self.call_until_answered(lambda: self.send(parts, headers))
        if self.random.random() < 0.1:
            self.send(parts, headers)

    def part(self, lease):
        first = self.lines_sent[lease]
        self.lines_sent[lease] += self.random.choice((1, 3))
        numbers = range(first, self.lines_sent[lease])
        return {"lease": lease, "events": [{"lease": lease, "number": n} for n in numbers]}

    def send(self, parts, headers):
        body = parts[0] if len(parts) == 1 else {"logs": parts}
        answer = self.call("POST", f"/queues/{self.queue}/log", body, headers, refusals=(LOST,))
        results = answer.json.get("results") or [answer.json] * len(parts)
        for part, result in zip(parts, results, strict=True):
            lease, events = part["lease"], part["events"]
            facts = self.keys[lease], lease, events[0]["number"], len(events)
            facts += self.outcome_of_part(answer, result), result.get("seq"), result.get("code")
            self.record(LogWrite(self.queue, answer.start, answer.end, *facts))
        return answer

    def outcome_of_part(self, answer, result):
        if answer.outcome != OK or "seq" in result:
            return answer.outcome
        status = result["status"]
        return REFUSED if status == LOST else self.outcome_of(status, result, "POST", "a log")


class Deserter(LogWorker):
    """Has a queue to itself. It puts a job, claims its only attempt, and leaves the queue alone
    until a watcher has followed the log. So nothing but that reader can notice the expiry."""

    def __init__(self, scene, jobs):
        super().__init__(scene, jobs.queue, held=False)
        self.jobs = jobs
        self.duty = None

    def step(self):
        if self.scene.settling.is_set():
            return super().step()
        changes = {"maxAttempts": 1}
        answer = self.call("PATCH", f"/queues/{self.queue}/settings", changes)
        self.record(Setting(self.queue, answer.start, answer.end, changes, answer.outcome))
        self.jobs.was_followed.clear()
        if self.jobs.put(self) == OK and self.rests() and self.claim(SHORT_LEASE_MS):
            self.jobs.was_followed.wait(FOLLOW_SECONDS)


class AttemptLimiter(Limiter):
    def changes(self):
        return self.limits


class Canceller(Redriver):
    """Deletes recent jobs, which may be waiting, leased, dead or done."""

    slowness = 6

    def __init__(self, scene, jobs):
        super().__init__(scene, jobs.queue)
        self.jobs = jobs

    def step(self):
        if recent := self.jobs.accepted[-self.random.choice((1, 1, 8)) :]:
            key = self.random.choice(recent)
            self.do("delete", key, "DELETE", "/item", key=key)
