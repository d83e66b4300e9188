"""Clients that put the same schedules again and again, and see what has become of them.

A schedule ticks once a minute at most, and a round is often shorter. So new keys come all the time,
each with a `runAt` in the past, which makes its first tick due at once. A round that sees a minute
begin has a second tick of them all.
"""

import time

from ..history import OK, Listing, SchedulePut
from .client import Client

EVERY_MINUTE = {"cron": "* * * * *"}
NEW_KEY_SECONDS = 0.15
PAST_SECONDS = 600  # so that each key has missed several ticks


class Scheduler(Client):
    """All of a queue's schedulers put the same keys: mostly the newest, whose runs are under way.
    They differ in the value, as deployments may."""

    slowness = 2

    def __init__(self, scene, queue):
        super().__init__(scene)
        self.queue = queue

    def item(self):
        newest = int((time.monotonic() - self.scene.start) / NEW_KEY_SECONDS)
        ago = self.random.choice((0, 0, 1, 2, self.random.randint(0, newest)))
        run_at = int((self.scene.start + self.scene.wall_offset - PAST_SECONDS) * 1000)
        return {"key": f"job{newest - ago}", "value": self.name, "runAt": run_at, **EVERY_MINUTE}

    def step(self):
        items = [self.item() for _ in range(self.random.choice((1, 3)))]
        answer = self.call("POST", f"/queues/{self.queue}/items", items)
        results = answer.json["results"] if answer.outcome == OK else [None] * len(items)
        for item, result in zip(items, results, strict=True):
            facts = item["key"], answer.outcome, result
            self.record(SchedulePut(self.queue, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.made_progress(answer.start)


def list_schedules(client, queue):
    """A Listing, or None while a run is due or under way, or if a request fails."""
    start, items, path = time.monotonic(), [], f"/queues/{queue}/items"
    while path:
        answer = client.call("GET", path)
        if answer.outcome != OK:
            return None
        items, path = items + answer.json["items"], answer.json["next"]
    alive = [item for item in items if item["state"] != "dead"]
    ticks = {item["key"]: client.scene.tick_of(item) for item in alive}
    if any(tick is None or tick < start for tick in ticks.values()):
        return None
    return Listing(queue, start, time.monotonic(), ticks)
