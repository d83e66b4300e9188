"""The rules for a queue's settings, which hold over all hosts together."""

import bisect
from functools import partial

from ..history import OK, REFUSED, latest_effect
from .common import CLOCK_SLACK, grouped


def in_force(facts, setting, start, end):
    """The value that a setting surely had from `start` to `end`, or None if that is not known."""
    sent = [s for s in facts.settings if setting in s.changes and s.outcome != REFUSED]
    done = [change for change in sent if change.outcome == OK and change.end < start]
    if not done or facts.losses.may_undo(done[-1].start, end, end):
        return None
    value = done[-1].changes[setting]
    rivals = (s for s in sent if s.start < end and latest_effect(s) > done[-1].start)
    return value if all(rival.changes[setting] == value for rival in rivals) else None


def claimed_while_paused(facts):
    for claim in facts.claims:
        if in_force(facts, "paused", claim.start, claim.end):
            yield (claim,)


def in_force_per_group(facts, limit, start, end):
    return (in_force(facts, "perGroup", start, end) or {}).get(limit)


def beyond_rate(claims, rate_during):
    """More than `max` deliveries that all surely fell within one span."""
    claims = sorted(claims, key=lambda claim: claim.start)
    starts = [claim.start for claim in claims]
    for index, first in enumerate(claims):
        if rate := rate_during(first.start, first.start):
            end = first.start + rate["perMs"] / 1000 - CLOCK_SLACK
            within = [c for c in claims[index : bisect.bisect(starts, end)] if c.end < end]
            if len(within) > rate["max"] and rate_during(first.start, end):
                yield rate, *within


def beyond_max_leased(leases, most_during):
    """Leases that were all surely live when the last of them was delivered."""
    live = []
    for lease in sorted(leases, key=lambda lease: lease.claim.end):
        live = [each for each in [*live, lease] if each.earliest_end() > lease.claim.end]
        if live:
            most = most_during(min(x.claim.start for x in live), max(x.last_news for x in live))
            if most and len(live) > most:
                yield most, *(each.claim for each in live)


def rate_exceeded(facts):
    yield from beyond_rate(facts.claims, partial(in_force, facts, "rate"))


def too_many_leases(facts):
    yield from beyond_max_leased(facts.leases, partial(in_force, facts, "maxLeased"))


def group_rate_exceeded(facts):
    for claims in grouped(facts.claims, lambda claim: claim.group).values():
        yield from beyond_rate(claims, partial(in_force_per_group, facts, "rate"))


def too_many_leases_in_group(facts):
    """A lease counts in the group that it was claimed in, wherever its key has moved."""
    for leases in grouped(facts.leases, lambda lease: lease.claim.group).values():
        yield from beyond_max_leased(leases, partial(in_force_per_group, facts, "maxLeased"))


RULES = (
    claimed_while_paused,
    rate_exceeded,
    too_many_leases,
    group_rate_exceeded,
    too_many_leases_in_group,
)
