"""What the rules for boards and for queues share."""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple

CLOCK_SLACK = 0.02  # Redis times leases and expiry by the wall clock, in whole milliseconds


class Violation(NamedTuple):
    rule: str
    evidence: tuple

    def __str__(self):
        return "\n    ".join([self.rule, *(str(record)[:400] for record in self.evidence)])


class Losses(list):
    """The times when Redis lost data of one board or queue: the only excuse that there is."""

    def may_undo(self, start, end, by):
        """Could a change made between `start` and `end` have been forgotten by the time `by`?"""
        return any(loss.since < end and start < loss.end and loss.start < by for loss in self)

    def may_separate(self, earlier, later):
        """Could `later` have met a Redis that knew nothing of `earlier`?"""
        return self.may_undo(earlier.start, earlier.end, later.end)

    def of_durable_writes(self, seen_from=math.inf):
        """Those that can hide an acknowledged durable write from a request made at that time.

        During a failover the old master may answer it, and knows nothing of the new one's writes.
        """
        return Losses(loss for loss in self if not loss.keeps_durable or seen_from < loss.end)

    def spare_durable(self, write):
        """Is this acknowledged durable write surely kept to the end?"""
        return not self.of_durable_writes().may_undo(write.start, write.end, math.inf)

    def may_hide_durable(self, write, later):
        return self.of_durable_writes(later.start).may_separate(write, later)

    def coexisting(self, groups):
        """The pairs within each group that no loss of data can have kept apart."""
        for group in groups.values():
            for a, b in itertools.combinations(group, 2):
                if not (self.may_separate(a, b) or self.may_separate(b, a)):
                    yield a, b


def grouped(records, key):
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups


def violations_of(rules, facts):
    return [Violation(rule.__name__, evidence) for rule in rules for evidence in rule(facts)]
