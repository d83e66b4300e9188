"""What a queue should do, with no thought for speed. Its methods answer as the routes do.

The model does what the scripts avoid: it keeps one state a key, and changes it as time passes.
"""

import math
from dataclasses import astuple, dataclass

from queue_turns import Turns
from queues import HOUR, STATES


@dataclass
class Value:
    """A value that waits, is being worked on, or is dead."""

    value: object = None
    group: str = None
    put_number: int = 0
    ready_at: int = 0
    burst_start: int = None
    deadline: float = math.inf
    writes: int = 0
    attempts: int = 0
    has_expired: bool = False
    is_dead: bool = False

    @property
    def place(self):
        return self.ready_at, self.put_number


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


class Model:
    def __init__(self, max_attempts):
        self.default_attempts = max_attempts
        self.settings = {}
        self.per_group = {"maxLeased": None, "rate": None}
        self.delivery_times = []
        self.group_delivery_times = {}
        self.turns = {is_take: Turns() for is_take in (False, True)}  # their limits differ
        self.outputs = {}
        self.now = self.puts = self.acked = 0
        self.latest = {}  # key: Value
        self.priorities = {}
        self.versions = {}
        self.finished_at = {}
        self.leases = {}  # key: its live Lease

    @property
    def max_attempts(self):
        return self.settings.get("maxAttempts") or self.default_attempts

    def set(self, **settings):
        self.settings.update(settings)
        if not self.settings.get("rate"):
            self.delivery_times = []
        if "perGroup" in settings:
            changes = settings["perGroup"]
            self.per_group |= dict.fromkeys(self.per_group) if changes is None else changes
        if not self.per_group["rate"]:
            self.group_delivery_times = {}

    def pass_time(self, ms):
        self.note_turns()
        self.now += ms
        for lease in [lease for lease in self.leases.values() if lease.ends_at <= self.now]:
            if self.end(lease, lease.ends_at) == "current":
                lease.value.has_expired = True
                lease.value.is_dead = lease.is_last
        for key in [key for key, at in self.finished_at.items() if at + HOUR <= self.now]:
            self.delete(key)
        self.note_turns()

    def state(self, key):
        if key in self.leases:
            return "leased"
        value = self.latest[key]
        return "dead" if value.is_dead else "delayed" if value.ready_at > self.now else "ready"

    def put(self, key, value, priority=0, version=None, ifAbsent=False, group=None, **options):
        old, lease = self.latest.get(key), self.leases.get(key)
        if ifAbsent and old:
            return "skipped"
        if version is not None:
            if version < self.versions.get(key, 0):
                return "stale"
            self.versions[key] = version
        self.puts += 1
        self.finished_at.pop(key, None)
        self.outputs.pop(key, None)
        self.priorities[key] = max(priority, self.priorities.get(key, 0))

        is_being_worked = lease and lease.value is old
        has_given_up = old and (old.is_dead or is_being_worked and lease.is_last)
        kept = old.attempts if old and self.settings.get("keepBackoff") and not has_given_up else 0
        keeps_place = old and not old.is_dead and not is_being_worked
        keeps_time = keeps_place and not lease and (kept or self.state(key) == "ready")
        new = old if keeps_place else Value(put_number=self.puts)
        if old and old.is_dead:
            new.writes = old.writes
        if "runAt" in options or not keeps_time:
            self.schedule(new, **options)
        new.value, new.writes, new.has_expired = value, new.writes + 1, False
        new.group = group
        new.attempts = kept or (0 if lease else options.get("attempts", 0))
        new.is_dead = not lease and options.get("dead", False)
        self.latest[key] = new
        return "parked" if lease else "replaced" if old else "added"

    def schedule(self, value, delayMs=0, maxDelayMs=None, runAt=None, **_):
        before = value.ready_at
        if runAt is not None:
            value.ready_at, value.burst_start, value.deadline = max(runAt, self.now), None, math.inf
        else:
            if value.burst_start is None:
                value.burst_start = self.now
            if maxDelayMs is not None:
                value.deadline = value.burst_start + maxDelayMs
            value.ready_at = max(min(self.now + delayMs, value.deadline), self.now)
        if value.ready_at != max(before, self.now):
            value.put_number = self.puts
        elif before:
            value.ready_at = before

    def room(self, limits, delivery_times, leases, is_take):
        rate, max_leased = limits.get("rate"), limits.get("maxLeased")
        if rate and sum(at > self.now - rate["perMs"] for at in delivery_times) >= rate["max"]:
            return False
        return is_take or not max_leased or len(leases) < max_leased

    def queue_has_room(self, is_take):
        is_paused = self.settings.get("paused")
        return not is_paused and self.room(self.settings, self.delivery_times, self.leases, is_take)

    def group_has_room(self, group, is_take):
        leases = [lease for lease in self.leases.values() if lease.group == group]
        return self.room(self.per_group, self.group_delivery_times.get(group, []), leases, is_take)

    def lines(self):
        """For each priority and group, its ready keys in their order."""
        lines = {}
        for key, value in sorted(self.latest.items(), key=lambda pair: pair[1].place):
            if self.state(key) == "ready":
                lines.setdefault((self.priorities[key], value.group), []).append(key)
        return lines

    def note_turns(self):
        lines = self.lines()
        for is_take, turns in self.turns.items():
            turns.note(lines, [line for line in lines if self.group_has_room(line[1], is_take)])

    def next_keys(self, is_take):
        """Any of these may be delivered next."""
        self.note_turns()
        lines = self.lines()
        is_open = self.queue_has_room(is_take)
        return [lines[line][0] for line in self.turns[is_take].next_lines() if is_open]

    def goes_alone(self, key):
        value = self.latest[key]
        return value.has_expired and value.attempts + 1 >= self.max_attempts

    def claim(self, most, lease_ms, seen, holder=None, is_take=False):
        """Returns the new leases. Where it has a choice, it follows the keys that were `seen`."""
        leases = []
        while len(leases) < most and (allowed := self.next_keys(is_take)):
            its_choice = [key for key in seen[len(leases) :][:1] if key in allowed]
            key = (its_choice or sorted(allowed, key=self.goes_alone))[-1]
            is_alone = self.goes_alone(key)
            if not (is_alone and leases):
                leases.append(self.deliver(key, lease_ms, holder))
                if is_take:
                    self.ack(leases[-1])
            if is_alone:
                break
        return leases

    def deliver(self, key, lease_ms, holder):
        value, now = self.latest[key], self.now
        value.attempts, value.burst_start, value.deadline = value.attempts + 1, None, math.inf
        is_last = value.attempts >= self.max_attempts
        lease = Lease(key, now + lease_ms, value, is_last, holder, now, lease_ms, value.group)
        self.leases[key] = lease
        if self.settings.get("rate"):
            self.delivery_times.append(now)
        if self.per_group["rate"]:
            self.group_delivery_times.setdefault(value.group, []).append(now)
        for turns in self.turns.values():
            turns.send_to_back((self.priorities[key], value.group))
        return lease

    def is_live(self, lease):
        return self.leases.get(lease.key) is lease

    def end(self, lease, at, is_acked=False):
        """Says whether the leased value is "current", "superseded" or "deleted"."""
        del self.leases[lease.key]
        latest = self.latest.get(lease.key)
        if not latest:
            return "deleted"
        latest.ready_at = max(latest.ready_at, at)
        if latest is not lease.value and not is_acked:
            latest.writes += lease.value.writes
        return "current" if latest is lease.value else "superseded"

    def ack(self, lease, output=None):
        if not self.is_live(lease):
            return "lost"
        self.acked += 1
        outcome = self.end(lease, self.now, is_acked=True)
        if outcome == "superseded":
            self.latest[lease.key].attempts = 0
            return "requeued"
        if outcome == "current":
            del self.latest[lease.key], self.priorities[lease.key]
            self.finished_at[lease.key] = self.now
            self.outputs[lease.key] = output
        return "done"

    def retry(self, lease, delayMs=0, release=False, dead=False):
        outcome = self.end(lease, self.now) if self.is_live(lease) else "deleted"
        if outcome == "deleted":
            return "lost"
        value = self.latest[lease.key]
        if outcome == "superseded":
            if value.attempts and not dead:
                value.ready_at = max(value.ready_at, self.now + delayMs)
            value.attempts = 0 if dead else max(value.attempts - release, 0)
            return "requeued"
        value.attempts -= release
        value.is_dead = dead or (lease.is_last and not release)
        value.ready_at = self.now + delayMs
        return "dead" if value.is_dead else "retrying"

    def release(self, key):
        """Says whether the key had a lease."""
        lease = self.leases.get(key)
        return bool(lease and self.retry(lease, release=True))

    def output(self, key):
        """None if nothing is known."""
        if key in self.latest:
            return {"state": "dead" if self.state(key) == "dead" else "pending"}
        return self.outputs.get(key) and {"state": "done", "output": self.outputs[key]}

    def keys(self, prefix=None, state=None, group=None, ungrouped=None):
        """Those that pass the filters of a walk, in its order."""
        return [
            key
            for key, value in sorted(self.latest.items())
            if key.startswith(prefix or "") and state in (None, self.state(key))
            if value.group == group or not (group or ungrouped)
        ]

    def counts(self, **filters):
        return {state: len(self.keys(state=state, **filters)) for state in STATES}

    def groups(self):
        names = sorted({value.group or "" for value in self.latest.values()})
        return [
            {"group": name or None, **self.counts(group=name or None, ungrouped=not name)}
            for name in names
        ]

    def oldest_age_ms(self):
        ages = (self.now - self.latest[key].ready_at for key in self.keys(state="ready"))
        return max(ages, default=0)

    def appearance(self, key):
        """Equal for as long as the key's tag must be."""
        lease = self.leases.get(key)
        return key in self.latest and (astuple(self.latest[key]), lease and lease.began_at)

    def extend(self, lease, lease_ms):
        if not self.is_live(lease):
            return "lost"
        renewed = max(lease.ends_at, self.now + lease.claimed_ms)
        lease.ends_at = self.now + lease_ms if lease_ms else renewed
        is_current = self.latest.get(lease.key, lease.value) is lease.value
        return "extended" if is_current else "superseded"

    def redrive(self, keys):
        dead = [value for key, value in self.latest.items() if key in keys and value.is_dead]
        for value in dead:
            value.ready_at, value.attempts = self.now, 0
            value.is_dead = value.has_expired = False
        return len(dead)

    def delete(self, key):
        """Says whether the queue had the key."""
        for table in (self.priorities, self.versions, self.finished_at, self.outputs):
            table.pop(key, None)
        if key in self.leases:
            self.leases[key].value.writes = 0
        return self.latest.pop(key, None) is not None
