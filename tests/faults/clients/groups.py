"""Producers whose items have groups."""

from ..history import OK, Job
from .client import Client
from .queues import Producer

GROUPS = None, "ann", "bob"


class GroupProducer(Producer):
    """Each put draws a group, so hot keys move, also under their leases."""

    def item(self):
        return super().item() | {"group": self.random.choice(GROUPS)}


class JobProducer(Client):
    """Puts runs of one group, without keys. Most have an idempotency key, and are repeated until
    they are answered, and sometimes once more."""

    slowness = 2

    def __init__(self, scene, queue):
        super().__init__(scene)
        self.queue = queue

    def step(self):
        group, count = self.random.choice(GROUPS), self.random.choice((1, 3))
        items = [{"value": next(self.serials), "group": group} for _ in range(count)]
        once = {"Idempotency-Key": f"{self.name}.{items[0]['value']}"}
        if self.random.random() < 0.2:
            self.put(items)
        elif self.call_until_answered(lambda: self.put(items, once)).outcome == OK:
            if self.random.random() < 0.2:
                self.put(items, once)

    def put(self, items, headers=None):
        answer = self.call("POST", f"/queues/{self.queue}/items", items, headers)
        keys = answer.json["keys"] if answer.outcome == OK else [None] * len(items)
        replayed = answer.headers.get("idempotent-replayed") == "true"
        for item, key in zip(items, keys, strict=True):
            facts = item["value"], item["group"], answer.outcome, key, replayed
            self.record(Job(self.queue, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.made_progress(answer.start)
        return answer
