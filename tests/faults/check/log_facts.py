"""What the records of one job prove about its log. Its key was put once, and never redriven."""

from ..history import OK, REFUSED, LogRead, LogWrite, of_kind
from .queue_facts import KeyFacts

ENDS = ("done", "dead", "deleted")


def end_of(read):
    """The closing event that a reader saw, or None."""
    return next((event for event in read.events if event.job in ENDS), None)


def last_start(read):
    return next((event for event in reversed(read.events) if event.job == "started"), None)


def lines_in(read):
    """Each worker's line, with the last event of Tidings' before it, or None."""
    before = None
    for event in read.events:
        if event.job:
            before = event
        else:
            yield before, event


class LogFacts(KeyFacts):
    def __init__(self, key, records, queue, unrest):
        super().__init__(key, records, queue)
        self.unrest = unrest
        self.reads = of_kind(LogRead, records)
        self.snapshots = [read for read in self.reads if read.way in ("glance", "audit")]
        self.audit = next((read for read in self.reads if read.way == "audit"), None)
        self.writes = [w for w in of_kind(LogWrite, records) if w.outcome != REFUSED]
        self.stored = [write for write in self.writes if write.outcome == OK]
        self.turned_away = [write for write in of_kind(LogWrite, records) if write.code == "lost"]
        self.lease_of = {lease.claim.lease: lease for lease in self.leases}
        self.shortest_lease = queue.shortest_lease

    def snapshots_after(self, operation):
        """Those that must show what an operation did, though it was not a durable write."""
        later = (read for read in self.snapshots if operation.end < read.start)
        return [read for read in later if not self.losses.may_separate(operation, read)]

    def snapshots_after_durable(self, write):
        later = (read for read in self.snapshots if write.end < read.start)
        return [read for read in later if not self.losses.may_hide_durable(write, read)]

    def leases_of(self, started):
        """Those that a `started` can stand for. A release gives the next one the same attempt."""
        return [x for x in self.leases if started and x.claim.attempt == started.number]

    def writes_of(self, line):
        own = (write for write in self.writes if write.lease == line.lease)
        return [write for write in own if 0 <= line.number - write.first < write.count]

    def is_calm(self, start, end):
        return not any(span.start < end and start < span.end for span in self.unrest)
