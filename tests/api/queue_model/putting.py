"""What a put does."""

import json
import math

from queues import KIB

from .items import Schedule, Value
from .store import Store


class Refused(Exception):
    """Its arguments are the status and the code."""


class Putting(Store):
    def put(self, key, value, priority=0, version=None, ifAbsent=False, group=None, **options):
        old, lease = self.latest.get(key), self.leases.get(key)
        if ifAbsent and old:
            return "skipped"
        if version is not None and version < self.versions.get(key, 0):
            return "stale"
        if old:
            self.check_type_and_size(key, value, **options)
        if version is not None:
            self.versions[key] = version
        self.puts += 1
        self.finished_at.pop(key, None)
        self.outputs.pop(key, None)
        self.priorities[key] = max(priority, self.priorities.get(key, 0))

        self.open_log(key, options.get("log"))
        if old and old.schedule and "cron" not in options:  # an extra run
            value, group = old.value if value is None else value, group or old.group
        put_kind = self.put_schedule if "cron" in options else self.put_value
        new = self.latest[key] = put_kind(key, value, **options)
        new.group, new.writes, new.last_put = group, new.writes + 1, self.puts
        if not lease:
            new.cap_delay(self.now, self.now)
        if new.is_dead:
            self.logs.close(key, self.now, "dead")
        self.expire(key)
        return "parked" if lease else "replaced" if old else "added"

    def open_log(self, key, is_asked_for):
        if is_asked_for:
            self.logs.wanted.add(key)
            self.logs.begin(key)
        elif key in self.latest and self.latest[key].is_dead:
            self.logs.wanted.discard(key)

    def check_type_and_size(self, key, value, collect=False, expiresAt=None, dead=False, **_):
        old = self.latest[key]
        if collect != old.collects or old.schedule and (expiresAt or dead):
            raise Refused(409, "wrong_type")
        if collect:
            if len(json.dumps([*self.whole_value(key), value], separators=",:")) > 256 * KIB:
                raise Refused(413, "too_large")

    def put_value(self, key, value, collect=False, expiresAt=math.inf, **options):
        old, lease = self.latest.get(key), self.leases.get(key)
        is_being_worked = lease and lease.value is old
        has_given_up = old and (old.is_dead or is_being_worked and lease.is_last)
        keeps_backoff = old and "keepBackoff" in self.settings and not has_given_up
        kept = old.attempts if keeps_backoff else 0
        keeps_place = old and not old.is_dead and not is_being_worked
        keeps_time = keeps_place and not lease and (kept or self.state(key) == "ready")
        earlier = old.value if collect and old and not is_being_worked else []

        new = old if keeps_place else Value(put_number=self.puts)
        if old and old.is_dead:
            new.writes = old.writes
        if collect and keeps_place and not lease and old.attempts:
            new.deadline = old.ready_at  # values that have failed wait no longer
        if "runAt" in options or not keeps_time:
            self.delay(new, **options)
        new.value, new.collects = [*earlier, value] if collect else value, collect
        new.attempts = kept or (0 if lease else options.get("attempts", 0))
        new.error = old.error if kept or old and old.schedule else None
        new.has_lost_lease, new.expires_at = False, expiresAt
        new.is_dead = not lease and options.get("dead", False)
        new.schedule = old and old.schedule
        return new

    def put_schedule(self, key, value, cron, timeZone="UTC", runAt=None, **_):
        old = self.latest.get(key)
        if old and old.schedule:
            self.update_schedule(old, cron, timeZone, runAt)
            old.value = value
            return old
        schedule = Schedule(cron, timeZone, made_at=self.now)
        schedule.tick_at = schedule.tick_after(self.now if runAt is None else runAt - 1)
        new = self.put_value(key, value, runAt=schedule.tick_at)
        new.schedule, new.attempts, new.error = schedule, 0, None
        return new

    def update_schedule(self, value, cron, zone, run_at):
        """It neither adds a run nor drops one."""
        schedule = value.schedule
        if (cron, zone, run_at) == (schedule.cron, schedule.zone, None):
            return
        schedule.cron, schedule.zone = cron, zone
        if schedule.is_due(self.now):
            schedule.starts_at = run_at or schedule.starts_at
        else:
            waits_for_tick = value.ready_at == schedule.tick_at
            schedule.starts_at = run_at or 0
            schedule.tick_at = schedule.tick_after(self.now)
            if waits_for_tick:
                value.ready_at = schedule.tick_at

    def delay(self, value, delayMs=0, maxDelayMs=None, runAt=None, **_):
        before = value.ready_at
        if runAt is not None:
            value.end_burst()
            value.ready_at = max(runAt, self.now)
        else:
            if value.burst_start is None and value.deadline == math.inf:
                value.burst_start = self.now
            if maxDelayMs is not None and value.burst_start is not None:
                value.deadline = value.burst_start + maxDelayMs
            value.ready_at = max(min(self.now + delayMs, value.deadline), self.now)
        if value.ready_at != max(before, self.now) or not before:
            value.put_number = self.puts
        else:
            value.ready_at = before
