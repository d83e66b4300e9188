"""All that a queue holds, and what the routes that look at it answer."""

import math
from dataclasses import astuple

from queues import STATES

from .reports import History, Logs
from .settings import Settings
from .turns import Turns


class Store:
    def __init__(self, max_attempts, now):
        self.settings = Settings(max_attempts)
        self.turns = {is_take: Turns() for is_take in (False, True)}  # their limits differ
        self.now = now
        self.puts = self.acked = 0
        self.latest = {}  # key: Value
        self.leases = {}  # key: its live Lease
        self.priorities = {}
        self.versions = {}
        self.finished_at = {}
        self.outputs = {}
        self.logs, self.history = Logs(), History()
        self.totals = {"finished": 0, "failed": 0, "dead": 0}

    def change_settings(self, **changes):
        self.settings.change(**changes)
        self.history.trim(self.now, self.settings.history)

    def report(self, key, result, group, attempts, **more):
        event = {"key": key, "group": group, "result": result, "attempts": attempts, **more}
        self.history.add(event, self.now, self.settings.history)
        self.totals["finished" if result == "done" else "dead"] += 1

    def report_death(self, key, group):
        value = self.latest[key]
        self.report(key, "dead", group, value.attempts, error=value.error or "")
        self.logs.close(key, self.now, "dead")

    def delete(self, key):
        """Says whether the queue had the key."""
        for table in (self.priorities, self.versions, self.finished_at, self.outputs):
            table.pop(key, None)
        if key in self.leases:
            self.leases[key].is_deleted = True
        if key in self.latest and key not in self.logs and self.latest[key].schedule:
            self.logs.begin(key)  # so that whoever waits for its next run hears of the end
        self.logs.close(key, self.now, "deleted")
        self.logs.wanted.discard(key)
        return self.latest.pop(key, None) is not None

    def expire(self, key):
        """Only a running lease keeps an item alive past its moment."""
        value = self.latest[key]
        if value.expires_at <= self.now and not value.is_dead and key not in self.leases:
            value.is_dead, value.error, value.jitter = True, "expired", 0
            self.report_death(key, value.group)

    def state(self, key):
        if key in self.leases:
            return "leased"
        value = self.latest[key]
        return "dead" if value.is_dead else "delayed" if value.ready_at > self.now else "ready"

    def whole_value(self, key):
        """A key that collects still has the values that are leased."""
        value, lease = self.latest[key], self.leases.get(key)
        if value.collects and lease and lease.value is not value and not lease.is_deleted:
            return lease.value.value + value.value
        return value.value

    def item(self, key):
        """As it is listed. None stands for a field that is absent."""
        value, lease, state = self.latest[key], self.leases.get(key), self.state(key)
        return {
            **described(key, value),
            "value": self.whole_value(key),
            "log": key in self.logs.wanted or None,
            "state": state,
            "priority": self.priorities[key],
            "attempts": value.attempts,
            "error": value.error,
            "readyInMs": value.ready_at - self.now if state == "delayed" else None,
            "holder": lease and lease.holder,
            "leasedForMs": lease and self.now - lease.began_at,
            "leaseEndsInMs": lease and lease.ends_at - self.now,
        }

    def delivered(self, key):
        """As a claim shows it. An extra run of a schedule is for no tick."""
        value = self.latest[key]
        is_for_tick = value.schedule and value.schedule.is_due(self.now)
        return {
            **described(key, value),
            "value": value.value,
            "log": key in self.logs.wanted or None,
            "attempt": value.attempts,
            "writes": value.writes,
            "tickAt": value.schedule.tick_at if is_for_tick else None,
        }

    def work(self, key):
        """Equal for as long as the id of the key's deliveries must be."""
        value = self.latest[key]
        return value.last_put, value.schedule and value.schedule.runs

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

    def lines(self):
        """For each priority and group, its ready keys in their order."""
        lines = {}
        for key, value in sorted(self.latest.items(), key=lambda pair: pair[1].place):
            if self.state(key) == "ready":
                lines.setdefault((self.priorities[key], value.group), []).append(key)
        return lines

    def counts(self, **filters):
        return {state: len(self.keys(state=state, **filters)) for state in STATES}

    def summary(self):
        """What a GET of the queue answers."""
        ages = (self.now - self.latest[key].ready_at for key in self.keys(state="ready"))
        held = (self.now - self.leases[key].began_at for key in self.keys(state="leased"))
        return self.counts() | {
            "oldestAgeMs": max(ages, default=0),
            "oldestLeaseMs": max(held, default=0),
            "puts": self.puts,
            "acked": self.acked,
            "paused": "paused" in self.settings,
        }

    def groups(self):
        names = sorted({value.group or "" for value in self.latest.values()})
        return [
            {"group": name or None, **self.counts(group=name or None, ungrouped=not name)}
            for name in names
        ]

    def appearance(self, key):
        """Equal for as long as the key's tag must be."""
        lease = self.leases.get(key)
        return key in self.latest and (astuple(self.latest[key]), lease and lease.began_at)


def described(key, value):
    """The fields that listed and claimed items share."""
    return {
        "key": key,
        "group": value.group,
        "collect": value.collects or None,
        "cron": value.schedule and value.schedule.cron,
        "timeZone": value.schedule and value.schedule.zone,
        "tickAt": value.schedule and value.schedule.tick_at,
        "expiresAt": None if value.expires_at == math.inf else value.expires_at,
    }
