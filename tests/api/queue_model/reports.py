"""What a queue tells of its work: the logs of its jobs, and its history."""

from dataclasses import dataclass, field

from queues import HOUR

DAY = 24 * HOUR


@dataclass
class Log:
    events: list = field(default_factory=list)  # pairs of `job` or None, and `data`
    closed_at: int = None


class Logs(dict):
    """Each key's Log, until it vanishes. `wanted` has the keys of the items that show `log`."""

    def __init__(self):
        self.wanted = set()

    def is_open(self, key):
        return key in self and self[key].closed_at is None

    def begin(self, key):
        if key in self.wanted and not self.is_open(key):
            self[key] = Log()

    def add(self, key, job, **data):
        if self.is_open(key):
            self[key].events.append((job, data))

    def close(self, key, now, job, **data):
        if self.is_open(key):
            self.add(key, job, **data)
            self[key].closed_at = now

    def drop_old(self, now):
        for key in [key for key in self if not self.is_open(key)]:
            if self[key].closed_at + HOUR <= now:
                del self[key]


class History:
    """For each event that there ever was, `steps` lists all of that millisecond, in no order."""

    def __init__(self):
        self.steps, self.kept, self.last_at = [], 0, 0

    def add(self, event, now, most):
        step = self.steps[-1] if now == self.last_at else []
        step.append(event)
        self.steps.append(step)
        self.kept, self.last_at = min(self.kept + 1, most), now

    def trim(self, now, most):
        self.kept = min(self.kept, most) if now < self.last_at + DAY else 0

    def allows(self, events):
        """Could these be the events that it keeps?"""
        left = {id(step): list(step) for step in self.steps}
        for event, step in zip(reversed(events), reversed(self.steps)):
            if event not in left[id(step)]:
                return False
            left[id(step)].remove(event)
        return len(events) == self.kept
