"""The rules for a queue's settings, which hold over all hosts together."""

import bisect

from ..history import OK, REFUSED, latest_effect
from .common import CLOCK_SLACK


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


def rate_exceeded(facts):
    """More than `max` deliveries that all surely fell within one span."""
    claims = sorted(facts.claims, key=lambda claim: claim.start)
    starts = [claim.start for claim in claims]
    for index, first in enumerate(claims):
        if rate := in_force(facts, "rate", first.start, first.start):
            end = first.start + rate["perMs"] / 1000 - CLOCK_SLACK
            within = [c for c in claims[index : bisect.bisect(starts, end)] if c.end < end]
            if len(within) > rate["max"] and in_force(facts, "rate", first.start, end):
                yield rate, *within


def too_many_leases(facts):
    """Leases that were all surely live when the last of them was delivered."""
    live = []
    for lease in sorted(facts.leases, key=lambda lease: lease.claim.end):
        live = [each for each in [*live, lease] if each.earliest_end() > lease.claim.end]
        if live:
            start, end = min(x.claim.start for x in live), max(x.last_news for x in live)
            most = in_force(facts, "maxLeased", start, end)
            if most and len(live) > most:
                yield most, *(each.claim for each in live)


RULES = (claimed_while_paused, rate_exceeded, too_many_leases)
