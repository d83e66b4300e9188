"""The rules for a queue of schedules that tick each minute. Their first tick is due at once, and
nothing deletes them."""

from ..history import OK, Listing, SchedulePut, of_kind
from . import leases
from .common import CLOCK_SLACK, grouped, violations_of
from .queue_facts import QueueFacts

PERIOD = 60


def ends_of_runs(facts):
    """Each claim whose tick was surely finished, with the ack or the giving up that did it."""
    for lease in facts.leases:
        for use in lease.honoured:
            if use.action == "ack" or use.result == "dead":
                yield lease.claim, use


def tick_run_early(facts):
    for claim in facts.claims:
        if claim.tick is None or claim.end < claim.tick - CLOCK_SLACK:
            yield (claim,)


def tick_run_again(facts):
    """A run that is finished stands for every tick until its last attempt began."""
    for finished, end in ends_of_runs(facts):
        done_until = max(finished.tick or 0, finished.start - CLOCK_SLACK)
        for claim in facts.claims:
            if claim.start > finished.end and (claim.tick or 0) <= done_until:
                if not facts.losses.may_undo(finished.start, end.end, max(claim.end, end.end)):
                    yield finished, end, claim


def tick_finished_twice(facts):
    """Whichever came first, which is not known of a claim that waited."""
    by_tick = grouped(ends_of_runs(facts), lambda pair: pair[0].tick)
    ends = {tick: [end for _, end in pairs] for tick, pairs in by_tick.items()}
    yield from ((a, b) for a, b in facts.losses.coexisting(ends) if a.lease != b.lease)


def kept_puts(facts):
    """For each key, a put that Redis cannot have lost."""
    puts = (put for put in of_kind(SchedulePut, facts.records) if put.outcome == OK)
    kept = grouped(filter(facts.losses.spare_durable, puts), lambda put: put.key)
    return [own[0] for own in kept.values()]


def tick_never_run(facts):
    """The round ends when no run is due. A retry that got no answer may have given up."""
    ended = {
        lease.claim.key
        for lease in facts.leases
        if lease.acks or any(use.result in (None, "dead") for use in lease.endings)
    }
    yield from ((put,) for put in kept_puts(facts) if put.key not in ended)


def schedule_ended(facts):
    """Whatever became of its runs, a schedule waits for the coming tick."""
    for listing in of_kind(Listing, facts.records):
        for put in kept_puts(facts):
            tick = listing.ticks.get(put.key)
            if tick is None or tick > listing.end + PERIOD + CLOCK_SLACK:
                yield put, listing._replace(ticks={put.key: tick})


KEY_RULES = (*leases.RULES, tick_run_early, tick_run_again, tick_finished_twice)


def check_schedules(records, losses):
    facts = QueueFacts(records, losses)
    violations = violations_of([tick_never_run, schedule_ended], facts)
    for key in facts.keys:
        violations += violations_of(KEY_RULES, key)
    return violations
