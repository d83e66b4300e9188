"""What the records of one board prove about it.

Each loss of data forks a board's history, so its events form a tree. A cursor names one node.
"""

import bisect
import itertools
import math
from collections import defaultdict

from ..history import ERASED, OK, ORIGIN, REFUSED, UNKNOWN, Append, Board, Clear, Loss, Read
from ..history import State, latest_effect, of_kind, seq_of
from .common import CLOCK_SLACK, Losses, grouped


def steps(read):
    """Each event of a read, with the cursor that the reader held before it."""
    return zip([read.cursor, *(event.cursor for event in read.events)], read.events)


def proven_cursors(read):
    """The cursors that Redis must have held at some instant of a read."""
    if read.reason:
        return [read.next]
    if read.events or read.immediate:
        return [read.cursor, *(event.cursor for event in read.events)]
    return []


class BoardFacts:
    def __init__(self, records, losses):
        (self.board,) = of_kind(Board, records)
        self.records = records
        self.clears = [clear for clear in of_kind(Clear, records) if clear.outcome != REFUSED]
        self.accidents = losses
        # To all but the rule on deletes, a purge is one more way of losing everything.
        purges = [Loss(c.name, c.start, latest_effect(c), 0) for c in self.clears if c.purge]
        self.losses = Losses([*losses, *purges])
        self.appends = of_kind(Append, records)
        self.reads = of_kind(Read, records)
        self.states = of_kind(State, records)
        self.acks = sorted((a for a in self.appends if a.outcome == OK), key=lambda a: a.end)
        self.attempts = grouped(
            (a for a in self.appends if a.outcome != REFUSED), lambda a: a.write
        )
        self.event = {}  # by the cursor after it; with its text, if any reader got that
        self.parent = {}  # the cursor before that one
        self._first_seen = defaultdict(lambda: math.inf)
        self._last_seen = defaultdict(lambda: -math.inf)
        self._floors = {}
        for read in self.reads:
            self._learn(read)

    def _learn(self, read):
        for before, event in steps(read):
            if self.event.setdefault(event.cursor, event).write == ERASED:
                self.event[event.cursor] = event
            self.parent.setdefault(event.cursor, before)
        for cursor in proven_cursors(read):
            self._first_seen[cursor] = min(self._first_seen[cursor], read.end)
            self._last_seen[cursor] = max(self._last_seen[cursor], read.start)

    def lineage(self, cursor):
        """The events that lead to a cursor, newest first, as far as readers saw them."""
        while cursor in self.event and seq_of(self.parent[cursor]) < seq_of(cursor):
            yield self.event[cursor]
            cursor = self.parent[cursor]

    def copies_in_one_lineage(self):
        """A loss takes an event and the memory of its write together, so it excuses no copy."""
        for copies in grouped(self.event.values(), lambda e: (e.write, e.index)).values():
            for a, b in itertools.permutations(copies, 2):
                if a in self.lineage(b.cursor):
                    yield a, b

    def written(self, cursor):
        """The earliest and the latest time when the event before a cursor can have been stored."""
        event = self.event.get(cursor)
        attempts = self.attempts.get(event.write) if event else None
        if not attempts:
            return -math.inf, self._first_seen[cursor]
        answered = max(math.inf if a.outcome == UNKNOWN else a.end for a in attempts)
        return min(a.start for a in attempts), min(answered, self._first_seen[cursor])

    def losses_of_acks(self, seen_from=math.inf):
        is_durable = self.board.written_by == "state"
        return self.losses.of_durable_writes(seen_from) if is_durable else self.losses

    def is_kept(self, ack):
        """Did no loss and no delete come late enough to remove what was acknowledged?"""
        # A delete leaves the idempotency keys, so a replay may speak of events that are gone.
        stored = min(a.start for a in self.attempts[ack.write]) if ack.replayed else ack.start
        may_be_deleted = any(latest_effect(clear) > stored for clear in self.clears)
        return not may_be_deleted and not self.losses_of_acks().may_undo(
            ack.start, ack.end, math.inf
        )

    def may_be_forgotten(self, read):
        """Could Redis have lost the event before the cursor of this read?"""
        earliest, latest = self.written(read.cursor)
        seen = self._last_seen[read.cursor]
        if seen > read.start and self._may_have_returned(read):
            seen = earliest
        still_there = min(max(earliest, seen), read.start)
        return read.cursor != ORIGIN and self.losses.may_undo(still_there, latest, read.end)

    def _may_have_returned(self, read):
        """Could a loss of data have undone a purge that this read came after?"""
        purges = (clear for clear in self.clears if clear.purge and clear.start < read.end)
        return any(self.accidents.may_undo(p.start, latest_effect(p), math.inf) for p in purges)

    def lowest_head(self, operation):
        """What the board's next number had certainly reached when an operation looked at it."""
        losses = self.losses_of_acks(operation.start)
        begun = tuple(loss for loss in losses if loss.start < operation.end)
        if begun not in self._floors:
            kept = [ack for ack in self.acks if not losses.may_separate(ack, operation)]
            heads = itertools.accumulate((ack.seq + ack.count for ack in kept), max, initial=0)
            self._floors[begun] = [ack.end for ack in kept], list(heads)
        ends, heads = self._floors[begun]
        return heads[bisect.bisect_left(ends, operation.start)]

    def may_have_expired(self, read):
        """Could the event after the cursor of this read have been trimmed, deleted or expired?"""
        # The reload's own head serves as the measure: head_beyond_appends() keeps it honest.
        behind = seq_of(read.next) - seq_of(read.cursor)
        if self.board.max_events is not None and behind > self.board.max_events:
            return True
        if behind > 0 and self._may_have_been_cleared(read):
            return True
        return behind > 0 and self.board.ttl is not None and self._may_have_idled(read)

    def _may_have_been_cleared(self, read):
        # A cursor from a history that Redis has lost may point before any earlier delete.
        since = -math.inf if self.may_be_forgotten(read) else self.written(read.cursor)[0]
        return any(c.start < read.end and latest_effect(c) > since for c in self.clears)

    def _may_have_idled(self, read):
        """Was there a whole TTL without an append, between the cursor's event and this read?"""
        quiet_since = self.written(read.cursor)[0]
        if quiet_since == -math.inf:
            quiet_since = min((append.start for append in self.appends), default=read.end)
        if self.losses.may_undo(quiet_since, read.end, read.end):
            return True  # the appends that kept the list alive may be gone
        ttl = self.board.ttl - CLOCK_SLACK
        for ack in self.acks:
            if ack.end < read.end and ack.start >= quiet_since and not ack.replayed:
                if ack.end - quiet_since > ttl:
                    return True
                quiet_since = ack.start
        return read.end - quiet_since > ttl

    def highest_head(self, read):
        """What the board's next number cannot have passed when a read looked at it."""
        sent = [append for append in self.appends if append.start < read.end]
        acknowledged = max((a.seq + a.count for a in sent if a.outcome == OK), default=0)
        return acknowledged + sum(a.count for a in sent if a.outcome == UNKNOWN)
