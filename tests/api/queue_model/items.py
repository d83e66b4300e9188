"""What the model knows of one key. Times are milliseconds since 1970."""

import math
from dataclasses import dataclass

from queues import HOUR, MINUTE

# For an expression and a zone: the time between its ticks, and how long after a full hour one is.
TICKS = {
    ("*/20 * * * *", "UTC"): (20 * MINUTE, 0),
    ("0 * * * *", "UTC"): (HOUR, 0),
    ("0 * * * *", "Asia/Kolkata"): (HOUR, 30 * MINUTE),
}


@dataclass
class Schedule:
    cron: str
    zone: str
    made_at: int
    tick_at: int = None  # the tick that the next or the current run is for
    starts_at: int = 0
    runs: int = 0

    def tick_after(self, moment):
        period, offset = TICKS[self.cron, self.zone]
        earliest = max(moment + 1, self.starts_at)
        return earliest + (offset - earliest) % period

    def is_due(self, moment):
        return max(self.tick_at, self.made_at) <= moment

    def coming_tick(self, moment):
        return self.tick_after(moment) if self.is_due(moment) else self.tick_at

    def count_run(self, began_at):
        """A run stands for all ticks until it began."""
        self.tick_at, self.runs = self.coming_tick(began_at), self.runs + 1


@dataclass
class Value:
    """A value that waits, is being worked on, or is dead."""

    value: object = None
    collects: bool = False  # `value` is then a list, without the part that is leased
    group: str = None
    last_put: int = 0
    put_number: int = 0  # of the put that gave it its place
    ready_at: int = 0
    jitter: int = 0  # it may be ready this much later, until the queue has told
    random_place: tuple = None
    burst_start: int = None
    deadline: float = math.inf
    expires_at: float = math.inf
    schedule: Schedule = None
    writes: int = 0
    attempts: int = 0
    error: str = None
    has_lost_lease: bool = False
    is_dead: bool = False

    @property
    def place(self):
        """A random backoff ends within a millisecond, so the queue tells the order of those."""
        if self.random_place and self.random_place[0] == self.ready_at:
            return self.random_place
        return self.ready_at, 1, self.put_number

    def end_burst(self):
        self.burst_start, self.deadline = None, math.inf

    def wait_until(self, earliest, latest):
        """Unless it waits for longer already."""
        self.ready_at = max(self.ready_at, earliest)
        self.jitter = max(latest - self.ready_at, 0)

    def cap_delay(self, since, now):
        """No delay of a schedule lasts past the tick that was coming at the time `since`."""
        if self.schedule and self.ready_at + self.jitter > now:
            cap = max(self.schedule.coming_tick(since), now)
            self.jitter = max(min(self.jitter, cap - self.ready_at), 0)
            self.ready_at = min(self.ready_at, cap)


@dataclass
class Lease:
    key: str
    ends_at: int
    value: Value
    is_last: bool
    holder: str
    began_at: int
    claimed_ms: int
    group: str  # whose place it holds, wherever its key goes
    attempt: int
    is_deleted: bool = False
