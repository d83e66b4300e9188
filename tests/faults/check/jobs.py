"""The rules for a queue of jobs without keys, which have one priority and no delays.

Order and turns are judged within each reply, which is one step of Redis. Between replies they
cannot be: a claim whose client hung up may hold items unseen, and then give them their places back.
"""

import itertools

from ..history import OK
from .common import grouped


def sightings(facts):
    """The answers and the deliveries that tie a job to a key."""
    return [job for job in facts.jobs if job.outcome == OK] + facts.claims


def job_has_two_keys(facts):
    """A repeat makes a new key only if Redis has lost the first. Any attempt may have made that."""
    attempts = grouped(facts.jobs, lambda job: job.value)
    for value, seen in grouped(sightings(facts), lambda record: record.value).items():
        start = min(record.start for record in attempts[value] + seen)
        since_put = [record._replace(start=start) for record in seen]
        yield from (
            (a, b) for a, b in facts.losses.coexisting({value: since_put}) if a.key != b.key
        )


def key_given_twice(facts):
    for seen in grouped(sightings(facts), lambda record: record.key).values():
        if len({record.value for record in seen}) > 1:
            yield tuple(seen)


def replies(facts):
    return grouped(facts.claims, lambda claim: (claim.start, claim.end)).values()


def group_out_of_order(facts):
    """Only an answered put is known to have come before the next, and only a job that was never
    delivered, seen or unseen, is still where its put placed it."""
    answered = {job.key for job in facts.jobs if job.outcome == OK}
    deliveries = grouped(facts.claims, lambda claim: claim.key)

    def is_in_its_place(claim):
        others = (other for other in deliveries[claim.key] if other is not claim)
        is_first = claim.attempt == 1 and all(other.start > claim.end for other in others)
        return is_first and claim.key in answered

    for reply in replies(facts):
        for line in grouped(filter(is_in_its_place, reply), lambda claim: claim.group).values():
            yield from ((a, b) for a, b in itertools.pairwise(line) if a.value > b.value)


def group_missed_its_turn(facts):
    """A group that is served later in a reply had work and room all along. So no other group is
    served twice while it waits."""
    for reply in replies(facts):
        waiting_from = {}
        for at, claim in enumerate(reply):
            meanwhile = reply[waiting_from.get(claim.group, 0) : at]
            waiting_from[claim.group] = at + 1
            if len({other.group for other in meanwhile}) < len(meanwhile):
                yield *meanwhile, claim


RULES = (job_has_two_keys, key_given_twice, group_out_of_order, group_missed_its_turn)
