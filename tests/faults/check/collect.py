"""The rules for a key whose puts collect. Nothing deletes it, and it is redriven if it dies."""

import itertools
import math


def collected_value_lost(facts):
    """The round ends with an empty queue, so each value that Redis kept must have been in a
    delivery that was acknowledged."""
    acked = {value for lease in facts.leases if lease.acks for value in lease.claim.values}
    for put in facts.kept:
        if put.value not in acked:
            yield put, *(claim for claim in facts.claims if put.value in claim.values)


def collected_out_of_order(facts):
    """No value comes twice in an array, and only an unanswered put can follow a later one."""
    for claim in facts.claims:
        pairs = itertools.combinations(claim.values, 2)
        if any(a == b or a > b and not facts.may_land_late(b) for a, b in pairs):
            yield (claim,)


def collected_value_overtaken(facts):
    """A delivery has all the values that were accepted before one of its own, but for those that
    have been acknowledged. So the order holds between deliveries too."""
    acked_from = {}
    for lease in facts.leases:
        for value, ack in itertools.product(lease.claim.values, lease.acks):
            acked_from[value] = min(ack.start, acked_from.get(value, math.inf))
    for claim in facts.claims:
        newest = max(claim.values, default=0)
        for put in itertools.takewhile(lambda put: put.value < newest, facts.accepted):
            is_due = acked_from.get(put.value, math.inf) > claim.end
            if is_due and put.value not in claim.values:
                if not facts.losses.may_hide_durable(put, claim):
                    yield put, claim


RULES = (collected_value_lost, collected_out_of_order, collected_value_overtaken)
