"""The rules for a queue. Each yields the evidence of its violations, and is named after them."""

import bisect

from ..history import OK, REFUSED, KeyedPut, Put, UnansweredTake, latest_effect, of_kind
from . import collect, jobs, leases, limits
from .common import grouped, violations_of
from .queue_facts import QueueFacts


def refused_put_delivered(facts):
    for claim in facts.claims:
        for put in map(facts.puts.get, claim.values):
            if not put or put.outcome == REFUSED or put.result == "stale" or put.start > claim.end:
                yield claim, put


def delivered_in_wrong_group(facts):
    for claim in facts.claims:
        if (put := facts.puts.get(claim.value)) and put.group != claim.group:
            yield put, claim


def newest_put_dropped(facts):
    """An answered put is the newest that its key has had, so it cannot be stale or skipped."""
    for put in facts.puts.values():
        if put.outcome == OK and put.result not in ("added", "replaced", "parked"):
            yield (put,)


def older_value_after_newer(facts):
    """A claim delivers nothing older than what was accepted, or delivered, before it began."""
    newer_first = sorted(facts.accepted + facts.claims, key=lambda record: -record.value)
    values, losses = [-record.value for record in newer_first], facts.losses
    for claim in facts.claims:
        if facts.may_land_late(claim.value):
            continue
        for newer in newer_first[: bisect.bisect_left(values, -claim.value)]:
            may_hide = losses.may_hide_durable if isinstance(newer, Put) else losses.may_separate
            if newer.end < claim.start and not may_hide(newer, claim):
                yield newer, claim
                break


def finished_value_delivered(facts):
    for same in facts.leases_by_value.values():
        acks = [use for lease in same for use in lease.honoured if use.action == "ack"]
        for ack in acks:
            for claim in (lease.claim for lease in same):
                if ack.end < claim.start and not facts.losses.may_separate(ack, claim):
                    yield ack, claim


def value_finished_twice(facts):
    """As when two takes get the same item, or a take gets one whose lease is then honoured."""
    acks = {
        value: [use for lease in same for use in lease.honoured if use.action == "ack"]
        for value, same in facts.leases_by_value.items()
    }
    for a, b in facts.losses.coexisting(acks):
        if a.lease != b.lease:
            yield a, b


def deleted_value_delivered(facts):
    for claim in facts.claims:
        put = facts.puts.get(claim.value)
        for removal in facts.removals if put else ():
            is_between = latest_effect(put) < removal.start and removal.end < claim.start
            if is_between and removal.outcome == OK:
                if not facts.losses.may_separate(removal, claim):
                    yield put, removal, claim


def dead_value_delivered(facts):
    """Only a redrive revives a value that was given up."""
    deaths = [(x.claim, use) for x in facts.leases for use in x.honoured if use.result == "dead"]
    for last_claim, death in deaths:
        for claim in facts.claims:
            if claim.value != last_claim.value or claim.start < death.end:
                continue
            revived = any(
                redrive.start < claim.end and latest_effect(redrive) > death.start
                for redrive in facts.redrives
            )
            if not revived and not facts.losses.may_separate(death, claim):
                yield death, claim


def output_of_older_value(facts):
    for output in facts.outputs:
        if facts.may_land_late(output.value):
            continue
        for put in facts.accepted:
            if put.value > output.value and put.end < output.start:
                if not facts.losses.may_hide_durable(put, output):
                    yield put, output
                    break


def output_without_ack(facts):
    for output in facts.outputs:
        uses = (use for x in facts.leases if x.claim.value == output.value for use in x.possible)
        if not any(use.has_output and use.start < output.end for use in uses):
            yield (output,)


def last_value_not_delivered(facts):
    """The round ends with an empty queue, so the last put that Redis kept, or something that
    replaced it, must have been delivered and acknowledged, or deleted."""
    kept = facts.kept
    if not kept or any(latest_effect(each) > kept[-1].start for each in facts.removals):
        return
    for lease in facts.leases:
        claim = lease.claim
        late = facts.may_land_late(claim.value) and claim.end > kept[-1].start
        if lease.acks and (claim.value >= kept[-1].value or late):
            return
    yield kept[-1], *facts.claims[-2:]


def lease_recurred(facts):
    for same in grouped(facts.claims, lambda claim: claim.lease).values():
        if len(same) > 1:
            yield tuple(same)


def put_stored_twice(facts):
    firsts = (put for put in of_kind(KeyedPut, facts.records) if not put.replayed)
    yield from facts.losses.of_durable_writes().coexisting(grouped(firsts, lambda put: put.write))


KEY_RULES = (
    refused_put_delivered,
    delivered_in_wrong_group,
    newest_put_dropped,
    *leases.RULES,
    older_value_after_newer,
    finished_value_delivered,
    value_finished_twice,
    deleted_value_delivered,
    dead_value_delivered,
    output_of_older_value,
    output_without_ack,
)
QUEUE_RULES = (lease_recurred, put_stored_twice)


def check_queue(records, losses):
    facts = QueueFacts(records, losses)
    violations = violations_of(QUEUE_RULES + (limits.RULES if facts.settings else ()), facts)
    violations += violations_of(jobs.RULES if facts.jobs else (), facts)
    undelivered = []
    for key in facts.keys:
        violations += violations_of(KEY_RULES + (collect.RULES if key.collects else ()), key)
        undelivered += violations_of([last_value_not_delivered], key)
    # A take whose reply is lost loses its items, but no more than it asked for.
    taken_unseen = sum(take.most for take in of_kind(UnansweredTake, records))
    return violations + (undelivered if len(undelivered) > taken_unseen else [])
