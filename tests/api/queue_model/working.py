"""What claims, the ends of leases and the passing of time do."""

import math

from queues import HOUR

from .items import Lease
from .store import Store


class Working(Store):
    def pass_time(self, ms):
        self.note_turns()
        self.now += ms
        self.logs.drop_old(self.now)
        self.history.trim(self.now, self.settings.history)
        for lease in [lease for lease in self.leases.values() if lease.ends_at <= self.now]:
            self.lose(lease)
        for key in self.latest:
            self.expire(key)
        for key in [key for key, at in self.finished_at.items() if at + HOUR <= self.now]:
            self.delete(key)
        self.note_turns()

    def sure_for_ms(self):
        """How much time can pass before a backoff of a random length may have begun and ended."""
        ends = (
            lease.ends_at + self.settings.backoff(lease.value.attempts)[0] - 1
            for lease in self.leases.values()
            if lease.ends_at >= self.time_limit(lease)
        )
        return min(ends, default=math.inf) - self.now

    def time_limit(self, lease):
        """A `timeoutMs` that is set under a lease counts too, once that is extended or ends."""
        return lease.began_at + self.settings.get("timeoutMs", math.inf)

    def note_turns(self):
        lines, leases = self.lines(), self.leases.values()
        for is_take, turns in self.turns.items():
            has_room = self.settings.group_has_room
            turns.note(lines, [x for x in lines if has_room(x[1], leases, self.now, is_take)])

    def next_keys(self, is_take):
        """Any of these may be delivered next."""
        self.note_turns()
        lines = self.lines()
        is_open = self.settings.queue_has_room(self.leases, self.now, is_take)
        return [lines[line][0] for line in self.turns[is_take].next_lines() if is_open]

    def goes_alone(self, key):
        value = self.latest[key]
        return value.has_lost_lease and value.attempts + 1 >= self.settings.max_attempts

    def claim(self, most, lease_ms, seen, holder=None, is_take=False):
        """Returns pairs of a new lease and its item. Where it has a choice, it follows the keys
        that were `seen`."""
        claimed = []
        while len(claimed) < most and (allowed := self.next_keys(is_take)):
            its_choice = [key for key in seen[len(claimed) :][:1] if key in allowed]
            key = (its_choice or sorted(allowed, key=self.goes_alone))[-1]
            is_alone = self.goes_alone(key)
            if not (is_alone and claimed):
                lease = self.deliver(key, lease_ms, holder)
                claimed.append((lease, self.delivered(key)))
                if is_take:
                    self.ack(lease)
            if is_alone:
                break
        return claimed

    def deliver(self, key, lease_ms, holder):
        value, now = self.latest[key], self.now
        value.attempts += 1
        value.end_burst()
        is_last = value.attempts >= self.settings.max_attempts
        lease = Lease(key, None, value, is_last, holder, now, lease_ms, value.group, value.attempts)
        lease.ends_at = min(now + lease_ms, self.time_limit(lease))
        self.leases[key] = lease
        self.logs.begin(key)  # a schedule's next run
        self.logs.add(key, "started", attempt=value.attempts)
        self.settings.count_delivery(value.group, now)
        for turns in self.turns.values():
            turns.send_to_back((self.priorities[key], value.group))
        return lease

    def is_live(self, lease):
        return self.leases.get(lease.key) is lease

    def is_overdue(self, lease):
        return self.is_live(lease) and self.time_limit(lease) <= self.now

    def extend(self, lease, lease_ms):
        if not self.is_live(lease):
            return "lost"
        renewed = max(lease.ends_at, self.now + lease.claimed_ms)
        lease.ends_at = min(self.now + lease_ms if lease_ms else renewed, self.time_limit(lease))
        is_current = self.latest.get(lease.key, lease.value) is lease.value
        return "extended" if is_current else "superseded"

    def log(self, lease, events):
        """Answers as a part of a request for several logs does, but for the detail."""
        if not self.is_live(lease) or lease.is_deleted:
            return {"status": 409, "code": "lost"}
        if not self.logs.is_open(lease.key):
            return {"status": 404, "code": "not_found"}
        seq = len(self.logs[lease.key].events)
        for event in events:
            self.logs.add(lease.key, None, **event)
        return {"seq": seq, "count": len(events), "nextSeq": seq + len(events)}

    def end(self, lease, at):
        """Returns the key's latest value, or None if it was deleted."""
        del self.leases[lease.key]
        if latest := self.latest.get(lease.key):
            latest.ready_at = max(latest.ready_at, at)
        return latest

    def ack(self, lease, output=None):
        if not self.is_live(lease):
            return "lost"
        self.acked += 1
        latest = self.end(lease, self.now)
        if not latest:
            return "done"
        latest.attempts, latest.error = 0, None
        if not lease.is_deleted:
            superseded = {} if latest is lease.value else {"superseded": True}
            self.report(lease.key, "done", lease.group, lease.attempt, **superseded)
        if latest is not lease.value:
            latest.cap_delay(lease.began_at, self.now)
            if latest.schedule:
                latest.schedule.count_run(lease.began_at)
            self.expire(lease.key)
            return "requeued"
        self.logs.close(lease.key, self.now, "done", output=output)
        if latest.schedule:
            self.finish_run(lease, self.now)
        else:
            self.logs.wanted.discard(lease.key)
            del self.latest[lease.key], self.priorities[lease.key]
            self.finished_at[lease.key] = self.now
            self.outputs[lease.key] = output
        return "done"

    def finish_run(self, lease, at):
        value = lease.value
        value.schedule.count_run(lease.began_at)
        value.ready_at, value.jitter = max(value.schedule.tick_at, at), 0
        value.attempts, value.writes, value.has_lost_lease = 0, 1, False

    def retry(self, lease, delayMs=None, release=False, dead=False, error=None):
        if not self.is_live(lease):
            return "lost"
        latest = self.latest.get(lease.key, lease.value)
        if latest is not lease.value and (dead or not latest.attempts):
            latest.attempts, latest.error = 0, None  # the parked value starts afresh
        wait = self.settings.backoff(lease.value.attempts)
        if release or delayMs is not None:
            wait = (delayMs or 0,) * 2
        return self.fail(lease, self.now, wait, error, release, dead)

    def release(self, key):
        """Says whether the key had a lease."""
        lease = self.leases.get(key)
        return bool(lease and self.retry(lease, release=True))

    def lose(self, lease):
        """Its time is up."""
        lease.value.has_lost_lease = True
        if lease.ends_at >= self.time_limit(lease):
            wait, error = self.settings.backoff(lease.value.attempts), "timed out"
        else:
            is_current = self.latest.get(lease.key) is lease.value
            is_stale = lease.value.schedule and lease.value.attempts == 1
            kept = None if is_stale else lease.value.error
            wait, error = (0, 0), is_current and (kept or "lease expired")
        self.fail(lease, lease.ends_at, wait, error)

    def fail(self, lease, at, wait, error, is_refunded=False, gives_up=False):
        """Any end of a lease but an ack. Answers as a retry does."""
        value = self.end(lease, at)
        self.totals["failed"] += not (is_refunded or lease.is_deleted)
        if not value:
            return "lost"
        if value is not lease.value:
            result = self.hand_over(lease, value, at)
        else:
            result = "dead" if gives_up or lease.is_last and not is_refunded else "retrying"
        if result != "requeued" or value.attempts:
            value.attempts -= is_refunded
            value.error = error or value.error
            if result == "dead":
                self.give_up(lease, at)
            else:
                value.wait_until(at + wait[0], at + wait[1])
        value.cap_delay(lease.began_at, at)
        self.expire(lease.key)
        if not lease.is_deleted:
            self.logs.add(lease.key, "retrying")  # unless a death has closed the log
        return "dead" if value.is_dead and result == "retrying" else result

    def give_up(self, lease, at):
        self.report_death(lease.key, lease.group)
        if lease.value.schedule:
            self.finish_run(lease, at)
        else:
            lease.value.is_dead = True

    def hand_over(self, lease, parked, at):
        """The value that was parked takes over from one that was not acknowledged."""
        if not lease.is_deleted:
            parked.writes += lease.value.writes
            if parked.collects:
                parked.value, parked.ready_at = lease.value.value + parked.value, at
        return "requeued"

    def redrive(self, keys):
        dead = {key: value for key, value in self.latest.items() if key in keys and value.is_dead}
        revived = {key: value for key, value in dead.items() if value.expires_at > self.now}
        for key, value in revived.items():
            self.logs.begin(key)
            value.ready_at, value.attempts, value.error = self.now, 0, None
            value.is_dead = value.has_lost_lease = False
        return len(revived)
