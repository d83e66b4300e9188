"""What the records of one queue prove about it, and about each of its keys."""

import math

from ..history import OK, REFUSED, UNKNOWN, Claim, Job, LeaseUse, Output, Put, Setting, Upkeep
from ..history import latest_effect, of_kind
from .common import CLOCK_SLACK, grouped


class Lease:
    """A delivery, and all that its consumer then tried.

    An extend takes the queue's time limit anew. That may be the shortest it ever had, or none.
    """

    def __init__(self, claim, uses, removals, shortest_timeout):
        self.claim = claim
        self.uses = [use for use in uses if use.outcome != REFUSED]
        self.timeout = claim.timeout or math.inf
        is_extended = any(use.action == "extend" for use in self.uses)
        self.least_timeout = min(self.timeout, shortest_timeout if is_extended else math.inf)
        self.honoured = [use for use in self.uses if use.outcome == OK and use.result != "lost"]
        self.possible = [use for use in self.uses if use.outcome == UNKNOWN] + self.honoured
        self.acks = [use for use in self.possible if use.action == "ack"]
        self.last_news = max(operation.end for operation in [claim, *self.honoured])
        # Dropping the queue ends a lease. Deleting its key lets a retry end it and say "lost".
        removals = [each for each in removals if latest_effect(each) > claim.start]
        self.endings = [use for use in self.possible if use.action != "extend"]
        self.endings += [each for each in removals if each.action == "drop"]
        self.endings += [
            use
            for use in self.uses
            if use.action == "retry" and any(each.start < use.end for each in removals)
        ]

    def earliest_end(self):
        """The lease was live at least until then."""
        renewals = [use for use in self.honoured if use.action == "extend"]
        expiry = max(op.start for op in [self.claim, *renewals]) + self.claim.seconds
        expiry = min(expiry, self.claim.start + self.least_timeout) - CLOCK_SLACK
        releases = [ending.start for ending in self.endings]
        return max([min([expiry, *releases]), *(use.start for use in self.honoured)])

    def latest_expiry(self, before):
        """When it expired at the latest, given what was sent before that time."""
        renewals = [use for use in self.possible if use.action == "extend" and use.start < before]
        ends = [math.inf if use.outcome == UNKNOWN else use.end for use in renewals]
        if renewals:
            return max(ends) + self.claim.seconds + CLOCK_SLACK
        return self.claim.end + min(self.claim.seconds, self.timeout) + CLOCK_SLACK


class KeyFacts:
    """The records of one key."""

    def __init__(self, key, records, queue):
        self.losses = losses = queue.losses
        upkeep = [each for each in queue.upkeep if key.startswith(each.prefix)]
        self.removals = [each for each in upkeep if each.action != "redrive"]
        self.redrives = [each for each in upkeep if each.action == "redrive"]
        self.outputs = of_kind(Output, records)
        self.puts = {put.value: put for put in of_kind(Put, records)}
        accepted = (p for p in self.puts.values() if p.outcome == OK and p.result != "stale")
        self.accepted = sorted(accepted, key=lambda put: put.value)
        self.kept = list(filter(losses.spare_durable, self.accepted))
        self.collects = any(put.collects for put in self.puts.values())
        self.claims = sorted(of_kind(Claim, records), key=lambda claim: claim.start)
        self.leases = [
            Lease(claim, queue.uses[claim.lease], self.removals, queue.shortest_timeout)
            for claim in self.claims
        ]
        self.leases_by_value = {}
        for lease in self.leases:
            for value in lease.claim.values:
                self.leases_by_value.setdefault(value, []).append(lease)

    def may_land_late(self, value):
        """A put that got no answer can take effect after later ones, unless it has a version."""
        put = self.puts.get(value)
        return put is not None and put.outcome == UNKNOWN and not put.versioned


def puts_of_jobs(jobs, claims):
    """A put for each key that a job was given. An unanswered attempt may have been given any."""
    delivered = grouped(claims, lambda claim: claim.value)
    for value, attempts in grouped(jobs, lambda job: job.value).items():
        first = attempts[0]
        put = Put(first.name, first.start, attempts[-1].end, None, value, group=first.group)
        told = {job.key for job in attempts if job.outcome == OK}
        yield from (put._replace(key=key) for key in told)
        if any(job.outcome == UNKNOWN for job in attempts):
            untold = {claim.key for claim in delivered[value]} - told
            yield from (put._replace(key=key, outcome=UNKNOWN) for key in untold)


class QueueFacts:
    def __init__(self, records, losses):
        self.losses = losses
        self.claims = of_kind(Claim, records)
        self.jobs = of_kind(Job, records)
        self.records = records = [*records, *puts_of_jobs(self.jobs, self.claims)]
        self.settings = sorted(of_kind(Setting, records), key=lambda setting: setting.start)
        timeouts = (setting.changes.get("timeoutMs") for setting in self.settings)
        self.shortest_timeout = min(filter(None, timeouts), default=math.inf) / 1000
        self.shortest_lease = min((claim.seconds for claim in self.claims), default=0)
        self.uses = grouped(of_kind(LeaseUse, records), lambda use: use.lease)
        self.upkeep = [each for each in of_kind(Upkeep, records) if each.outcome != REFUSED]
        by_key = grouped(of_kind((Put, Claim, Output), records), lambda record: record.key)
        self.keys = [KeyFacts(key, own, self) for key, own in by_key.items()]
        self.leases = [lease for key in self.keys for lease in key.leases]
