"""Each rule for `collect`, on a history that keeps it and on the nearest one that breaks it."""

from faults.check import check
from faults.history import REFUSED, UNKNOWN, Claim, LeaseUse, Loss, Put, Upkeep


def broken_rules(*records):
    return {violation.rule for violation in check(records)}


def put(time, value, **fields):
    return Put("q", time, time + 0.5, "key", value, collects=True, **fields)


def work(time, values, action="ack", **fields):
    """A delivery, and the end of its lease a second later."""
    claim = Claim("q", time, time + 0.5, "key", values[-1], str(time), 10, collected=values)
    return claim, LeaseUse("q", time + 1, time + 1.5, claim.lease, action, **fields)


def fail(time, values, result="requeued"):
    return work(time, values, "retry", result=result)


def loss(time, since, **fields):
    return Loss("q", time, time + 0.5, since, **fields)


TWO = put(1, 1), put(2, 2)
MISSED = {"collected_value_lost", "collected_value_overtaken"}


def test_every_value_is_delivered_and_not_only_the_last():
    assert broken_rules(*TWO, *work(5, [1, 2])) == set()
    assert broken_rules(*TWO, *work(5, [2])) == MISSED
    assert broken_rules(put(1, 1, outcome=UNKNOWN), put(2, 2), *work(5, [2])) == set()


def test_the_values_of_a_failed_lease_come_again():
    history = put(1, 1), *fail(2, [1]), put(2.5, 2)
    assert broken_rules(*history, *work(5, [1, 2])) == set()
    assert broken_rules(*history, *work(5, [2])) == MISSED


def test_only_an_ack_that_may_have_been_honoured_drops_values():
    def history(**ack):
        return put(1, 1), *work(2, [1], **ack), put(2.5, 2), *work(20, [2])

    assert broken_rules(*history(result="requeued")) == set()
    assert broken_rules(*history(outcome=UNKNOWN, result=None)) == set()
    assert broken_rules(*history(outcome=REFUSED, result=None)) == MISSED


def test_a_dead_item_keeps_its_values():
    history = put(1, 1), *fail(2, [1], "dead"), put(4, 2)
    assert broken_rules(*history, *work(5, [1, 2])) == set()
    assert broken_rules(*history, *work(5, [2])) == MISSED
    redriven = *TWO, *fail(3, [1, 2], "dead"), Upkeep("q", 5, 5.5, "redrive")
    assert broken_rules(*redriven, *work(6, [1, 2])) == set()
    assert broken_rules(*redriven, *work(6, [2])) == MISSED


def test_a_loss_excuses_only_the_values_that_it_can_have_taken():
    history = put(1, 1), put(4, 2), *work(5, [2])
    assert broken_rules(*history, loss(3, since=0)) == set()
    assert broken_rules(*history, loss(3, since=2)) == MISSED
    assert broken_rules(*history, loss(3, since=0, keeps_durable=True)) == MISSED


def test_an_array_has_the_order_of_its_puts():
    rest = put(2, 2), put(3, 3), *work(5, [2, 1, 3])
    assert broken_rules(put(1, 1), *rest) == {"collected_out_of_order"}
    assert broken_rules(put(1, 1, outcome=UNKNOWN), *rest) == set()


def test_an_array_has_no_value_twice():
    assert broken_rules(*TWO, *work(5, [1, 1, 2])) == {"collected_out_of_order"}


def test_no_value_waits_for_a_later_delivery_than_a_newer_one():
    history = *TWO, *work(5, [2]), put(7, 3), *work(8, [1, 3])
    assert broken_rules(*history) == {"collected_value_overtaken"}


def test_an_acknowledged_value_is_in_no_later_array():
    history = put(1, 1), *work(2, [1]), put(5, 2), *work(6, [1, 2])
    assert broken_rules(*history) == {"finished_value_delivered", "value_finished_twice"}
    assert broken_rules(*history, loss(4, since=2.8)) == set()


def test_a_refused_value_is_in_no_array():
    history = put(1, 1, outcome=REFUSED), put(2, 2), *work(5, [1, 2])
    assert broken_rules(*history) == {"refused_put_delivered"}
