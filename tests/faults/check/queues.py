"""The rules for a queue. Each yields the evidence of its violations, and is named after them."""

import bisect
import math

from ..history import OK, REFUSED, KeyedPut, Put, UnansweredTake, latest_effect, of_kind
from . import jobs, limits
from .common import grouped, violations_of
from .queue_facts import QueueFacts


def refused_put_delivered(facts):
    for claim in facts.claims:
        put = facts.puts.get(claim.value)
        if put is None or put.outcome == REFUSED or put.result == "stale" or put.start > claim.end:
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


def two_live_leases(facts):
    for index, first in enumerate(facts.leases):
        ends = first.earliest_end()
        for second in facts.leases[index + 1 :]:
            if second.claim.start > ends:
                break
            overlap = second.claim.end < ends and first.claim.end < second.earliest_end()
            forgotten = any(
                facts.losses.may_undo(a.claim.start, a.claim.end, b.last_news)
                for a, b in ((first, second), (second, first))
            )
            if overlap and not forgotten:
                yield first.claim, *first.uses, second.claim, *second.uses


def dead_lease_honoured(facts):
    """No loss of data excuses an expired lease: a restored one still has its old deadline."""
    for lease in facts.leases:
        for use in lease.honoured:
            spent = any(
                earlier.action != "extend"
                and earlier.end < use.start
                and not facts.losses.may_separate(earlier, use)
                for earlier in lease.honoured
            )
            if spent or use.start > lease.latest_expiry(before=use.start):
                yield lease.claim, *lease.uses


def live_lease_lost(facts):
    for lease in facts.leases:
        for use in lease.uses:
            if use.result == "lost" and use.end < lease.earliest_end():
                if not facts.losses.may_undo(lease.claim.start, lease.last_news, use.end):
                    yield lease.claim, *lease.uses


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
    for leases in grouped(facts.leases, lambda lease: lease.claim.value).values():
        acks = [use for lease in leases for use in lease.honoured if use.action == "ack"]
        for ack in acks:
            for claim in (lease.claim for lease in leases):
                if ack.end < claim.start and not facts.losses.may_separate(ack, claim):
                    yield ack, claim


def value_finished_twice(facts):
    """As when two takes get the same item, or a take gets one whose lease is then honoured."""
    acks = [(x.claim.value, use) for x in facts.leases for use in x.honoured if use.action == "ack"]
    by_value = grouped(acks, lambda pair: pair[0])
    for a, b in facts.losses.coexisting({k: [use for _, use in v] for k, v in by_value.items()}):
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
    losses = facts.losses.of_durable_writes()
    kept = [put for put in facts.accepted if not losses.may_undo(put.start, put.end, math.inf)]
    if not kept or any(latest_effect(each) > kept[-1].start for each in facts.removals):
        return
    for lease in facts.leases:
        claim = lease.claim
        late = facts.may_land_late(claim.value) and claim.end > kept[-1].start
        if claim.value >= kept[-1].value or late:
            if any(use.action == "ack" for use in lease.possible):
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
    two_live_leases,
    dead_lease_honoured,
    live_lease_lost,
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
        violations += violations_of(KEY_RULES, key)
        undelivered += violations_of([last_value_not_delivered], key)
    # A take whose reply is lost loses its items, but no more than it asked for.
    taken_unseen = sum(take.most for take in of_kind(UnansweredTake, records))
    return violations + (undelivered if len(undelivered) > taken_unseen else [])
