"""Clients that take, delete, redrive and limit a queue's items."""

from ..history import OK, UNKNOWN, Claim, LeaseUse, Setting, UnansweredTake, Upkeep
from .client import Client
from .queues import HOT_KEYS, Consumer


class CarelessConsumer(Consumer):
    """Often gives an item up for dead."""

    slowness = 2
    retries = {"delayMs": 10}, {"dead": True}, {"dead": True}

    def work(self, leases, lease_ms):
        if self.random.random() < 0.3:
            self.use("retry", leases, **self.random.choice(self.retries))
        else:
            super().work(leases, lease_ms)


class Taker(Client):
    slowness = 4

    def __init__(self, scene, queue):
        super().__init__(scene)
        self.queue = self.duty = queue

    def step(self):
        most = self.random.choice((1, 3))
        answer = self.call("POST", f"/queues/{self.queue}/take", {"max": most})
        when = self.queue, answer.start, answer.end
        if answer.outcome == UNKNOWN:
            self.record(UnansweredTake(*when, most))
        for item in answer.json["items"] if answer.outcome == OK else ():
            lease = f"take {next(self.serials)}"
            self.record(Claim(*when, item["key"], item["value"], lease, 0))
            self.record(LeaseUse(*when, lease))
            self.made_progress(answer.end)


class Redriver(Client):
    """Revives dead items."""

    slowness = 4

    def __init__(self, scene, queue):
        super().__init__(scene)
        self.queue = queue
        self.duty = None

    def step(self):
        self.do("redrive", "", "POST", "/redrive", {})

    def do(self, action, keys, method, route, body=None, **query):
        answer = self.call(method, f"/queues/{self.queue}{route}", body, **query)
        self.record(Upkeep(self.queue, answer.start, answer.end, action, keys, answer.outcome))


class Keeper(Redriver):
    """Until the round settles, it also deletes some of a producer's keys."""

    def __init__(self, scene, queue, producer):
        super().__init__(scene, queue)
        self.hot = f"{producer.name}/hot"

    def step(self):
        chance = 0 if self.scene.settling.is_set() else self.random.random()
        key = f"{self.hot}{self.random.randrange(HOT_KEYS)}"
        if chance < 0.15:
            super().step()
        elif chance < 0.3:
            self.do("redrive", key, "POST", "/redrive", {"keys": [key]})
        elif chance < 0.8:
            self.do("delete", key, "DELETE", "/item", key=key)
        elif chance < 0.97:
            self.do("delete", self.hot, "DELETE", "/items", prefix=self.hot)
        else:
            self.do("drop", "", "DELETE", "")


class Limiter(Client):
    """Keeps a queue's limits set, since Redis may lose them, and pauses it now and then. While the
    round settles it lifts all of that."""

    def __init__(self, scene, queue, limits):
        super().__init__(scene)
        self.queue = queue
        self.limits = limits
        self.duty = None

    def changes(self):
        if self.scene.settling.is_set():
            return dict.fromkeys([*self.limits, "paused"])
        return self.limits | {"paused": self.random.random() < 0.3}

    def step(self):
        changes = self.changes()
        answer = self.call("PATCH", f"/queues/{self.queue}/settings", changes)
        self.record(Setting(self.queue, answer.start, answer.end, changes, answer.outcome))
        if answer.outcome == OK:
            self.stopping.wait(self.random.uniform(0.1, 0.8))


class Timekeeper(Limiter):
    """Has a queue's stalled leases time out at some times, and expire at others. The backoff stays
    short to the end, since the default grows to minutes."""

    def changes(self):
        is_limited = not self.scene.settling.is_set() and self.random.random() < 0.5
        limits = self.limits if is_limited else dict.fromkeys(self.limits)
        return limits | {"backoff": {"firstMs": 10, "maxMs": 50}}
