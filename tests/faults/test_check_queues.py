"""Each rule for queues, on a history that keeps it and on the nearest one that breaks it."""

from faults.check import check
from faults.history import (
    OK,
    REFUSED,
    UNKNOWN,
    Claim,
    KeyedPut,
    LeaseUse,
    Loss,
    Output,
    Put,
    Setting,
)
from faults.history import UnansweredTake, Upkeep


def put(time, value, **fields):
    return Put("q", time, time + 0.5, "key", value, **fields)


def claim(time, value, lease):
    """A lease of 10 s."""
    return Claim("q", time, time + 0.5, "key", value, lease, 10)


def use(time, lease, action="ack", **fields):
    return LeaseUse("q", time, time + 0.5, lease, action, **fields)


def loss(time, since):
    return Loss("q", time, time + 0.5, since)


def broken_rules(*records):
    return {violation.rule for violation in check(records)}


LEASED = put(1, 1), claim(2, 1, "A")
FINISHED = *LEASED, use(3, "A")


def test_a_plain_history_is_sound():
    assert broken_rules(*FINISHED, put(4, 2), put(5, 3), claim(6, 3, "B"), use(7, "B")) == set()


def test_a_refused_put_is_never_delivered():
    rest = claim(2, 1, "A"), use(3, "A")
    assert broken_rules(put(1, 1, outcome=UNKNOWN), *rest) == set()
    assert broken_rules(put(1, 1, outcome=REFUSED), *rest) == {"refused_put_delivered"}


def test_the_newest_put_is_not_stale():
    assert broken_rules(put(1, 1, result="stale", versioned=True)) == {"newest_put_dropped"}


def test_a_second_lease_needs_the_first_to_have_ended():
    second = claim(5, 1, "B"), use(6, "B")
    assert broken_rules(*LEASED, *second) == {"two_live_leases"}
    assert broken_rules(*LEASED, use(3, "A", "retry", outcome=REFUSED), *second) == {
        "two_live_leases"
    }
    assert broken_rules(*LEASED, use(3, "A", "retry", outcome=UNKNOWN), *second) == set()
    assert broken_rules(*LEASED, claim(13, 1, "B"), use(14, "B")) == set()


def test_an_extended_lease_stays_live():
    history = *LEASED, use(9, "A", "extend", result="extended"), claim(13, 1, "B"), use(14, "B")
    assert broken_rules(*history) == {"two_live_leases"}


def test_a_loss_excuses_a_second_lease_only_if_it_took_the_first():
    second = claim(5, 1, "B"), use(6, "B")
    assert broken_rules(*LEASED, loss(4, since=1.8), *second) == set()
    assert broken_rules(*LEASED, loss(4, since=2.8), *second) == {"two_live_leases"}


def test_an_expired_lease_is_lost():
    assert broken_rules(*LEASED, use(9, "A", "extend", result="extended"), use(13, "A")) == set()
    assert broken_rules(*LEASED, use(13, "A")) == {"dead_lease_honoured"}
    assert broken_rules(*LEASED, loss(5, 0), use(13, "A")) == {"dead_lease_honoured"}


def test_a_timeout_ends_a_lease_until_an_extend_finds_it_lifted():
    limited = put(1, 1), claim(2, 1, "A")._replace(timeout=4)
    assert broken_rules(*limited, claim(7, 1, "B"), use(8, "B")) == set()
    assert broken_rules(*limited, claim(5, 1, "B"), use(8, "B")) == {"two_live_leases"}
    assert broken_rules(*limited, use(7, "A")) == {"dead_lease_honoured"}
    assert broken_rules(*limited, use(5, "A", "extend", result="extended"), use(7, "A")) == set()


def test_a_timeout_that_is_set_under_a_lease_counts_from_an_extend():
    limit = Setting("q", 3, 3.5, {"timeoutMs": 4000}, OK)
    extend, second = use(7, "A", "extend", result="lost"), (claim(13, 1, "B"), use(14, "B"))
    assert broken_rules(*LEASED, limit, extend, *second) == set()
    assert broken_rules(*LEASED, extend, *second) == {"live_lease_lost"}
    assert broken_rules(*LEASED, limit, use(7, "A", result="lost"), *second) == {"live_lease_lost"}


def test_a_used_lease_is_lost():
    assert broken_rules(*FINISHED, use(5, "A", result="lost")) == set()
    assert broken_rules(*FINISHED, loss(4, since=2.8), use(5, "A")) == set()
    assert broken_rules(*FINISHED, use(5, "A")) == {"dead_lease_honoured"}


def test_a_live_lease_is_not_lost():
    rest = use(4, "A", result="lost"), claim(20, 1, "B"), use(21, "B")
    assert broken_rules(*LEASED, loss(3, since=1.8), *rest) == set()
    assert broken_rules(*LEASED, *rest) == {"live_lease_lost"}


def test_a_lease_never_recurs():
    assert "lease_recurred" in broken_rules(*FINISHED, loss(4, 0), put(5, 2), claim(6, 2, "A"))


def test_the_latest_value_wins():
    history = put(1, 1), put(2, 2), claim(4, 1, "A"), use(5, "A"), claim(6, 2, "B"), use(7, "B")
    assert broken_rules(*history) == {"older_value_after_newer"}


def test_an_older_value_returns_only_with_an_older_snapshot():
    history = put(1, 1), put(2, 2), claim(3, 2, "A"), use(4, "A"), claim(6, 1, "B"), use(7, "B")
    assert broken_rules(*history, loss(5, since=1.8)) == set()
    assert broken_rules(*history, loss(5, since=2.8)) == {"older_value_after_newer"}


def test_an_unanswered_put_may_land_late_unless_it_has_a_version():
    rest = put(2, 2), claim(3, 2, "A"), use(4, "A"), claim(6, 1, "B"), use(7, "B")
    late = put(1, 1, outcome=UNKNOWN)
    assert broken_rules(late, *rest) == set()
    assert broken_rules(late._replace(versioned=True), *rest) == {"older_value_after_newer"}


def test_an_acknowledged_value_is_not_delivered_again():
    history = *FINISHED, claim(20, 1, "B")
    assert broken_rules(*history, loss(5, since=2.8)) == set()
    assert broken_rules(*history) == {"finished_value_delivered"}


def test_the_last_value_is_delivered():
    assert broken_rules(*FINISHED, put(4, 2), loss(5, since=3.8)) == set()
    assert broken_rules(*FINISHED, put(4, 2), loss(6, since=5)) == {"last_value_not_delivered"}


def test_a_value_whose_consumer_died_is_delivered_again():
    assert broken_rules(*LEASED) == {"last_value_not_delivered"}


def take(time, value, name):
    return claim(time, value, name)._replace(seconds=0), use(time, name)


def upkeep(time, action, prefix="key", **fields):
    return Upkeep("q", time, time + 0.5, action, prefix, **fields)


def test_a_take_finishes_a_value_and_leaves_a_leased_one_alone():
    assert broken_rules(put(1, 1), *take(2, 1, "T")) == set()
    assert broken_rules(put(1, 1), *take(2, 1, "T"), *take(2, 1, "U")) == {"value_finished_twice"}
    assert broken_rules(*LEASED, *take(4, 1, "T")) == {"two_live_leases"}


def test_an_unanswered_take_excuses_only_as_many_items_as_it_asked_for():
    two = put(1, 1), put(1, 2)._replace(key="other")
    assert broken_rules(*two, UnansweredTake("q", 2, 3, most=2)) == set()
    assert broken_rules(*two, UnansweredTake("q", 2, 3, most=1)) == {"last_value_not_delivered"}


def test_a_deleted_value_is_not_delivered():
    rest = claim(4, 1, "A"), use(5, "A")
    assert broken_rules(put(1, 1), upkeep(2, "delete", "ke"), *rest) == {"deleted_value_delivered"}
    assert broken_rules(put(1, 1), upkeep(2, "delete", "other"), *rest) == set()
    assert broken_rules(put(1, 1), upkeep(2, "delete"), loss(3, since=1.8), *rest) == set()


def test_only_a_later_delete_excuses_an_undelivered_value():
    assert broken_rules(put(2, 1), upkeep(3, "delete")) == set()
    assert broken_rules(put(2, 1), upkeep(1, "delete", outcome=UNKNOWN)) == set()
    assert broken_rules(put(2, 1), upkeep(1, "delete")) == {"last_value_not_delivered"}


def test_a_lease_outlasts_the_delete_of_its_key_but_not_of_its_queue():
    rest = put(4, 2), claim(5, 2, "B"), use(6, "B")
    assert broken_rules(*LEASED, upkeep(3, "delete"), *rest) == {"two_live_leases"}
    assert broken_rules(*LEASED, upkeep(3, "drop", ""), *rest) == set()
    lost = use(3.6, "A", "retry", result="lost")
    assert broken_rules(*LEASED, upkeep(3, "delete"), lost, *rest) == set()


def test_a_dead_value_needs_a_redrive():
    history = *LEASED, use(4, "A", "retry", result="dead"), claim(6, 1, "B"), use(7, "B")
    assert broken_rules(*history, upkeep(5, "redrive")) == set()
    assert broken_rules(*history, upkeep(3, "redrive")) == {"dead_value_delivered"}


def test_a_repeated_put_is_stored_once():
    first, again = KeyedPut("q", 1, 2, "w"), KeyedPut("q", 4, 5, "w")
    assert broken_rules(first, again._replace(replayed=True)) == set()
    assert broken_rules(first, loss(3, since=0), again) == set()
    assert broken_rules(first, again) == {"put_stored_twice"}


def test_an_output_belongs_to_the_latest_value():
    first = *LEASED, use(3, "A", has_output=True)
    history = *first, put(5, 2), claim(6, 2, "B"), use(7, "B")
    assert broken_rules(*history, Output("q", 4, 4.5, "key", 1)) == set()
    assert broken_rules(*history, Output("q", 8, 9, "key", 1)) == {"output_of_older_value"}
    assert broken_rules(*history, Output("q", 8, 9, "key", 2)) == {"output_without_ack"}


def setting(time, outcome=OK, **changes):
    return Setting("q", time, time + 0.5, changes, outcome)


def job(key, claimed, acknowledged):
    own = put(0, 1)._replace(key=key), claim(claimed, 1, key)._replace(key=key)
    return *own, use(acknowledged, key)


def test_a_paused_queue_delivers_nothing():
    history = setting(1, paused=True), *job("a", 4, 5)
    assert broken_rules(*history) == {"claimed_while_paused"}
    assert broken_rules(*history, setting(3.9, paused=False)) == set()
    assert broken_rules(*history, setting(0, UNKNOWN, paused=False)) == set()
    assert broken_rules(*history, loss(2, since=0.8)) == set()


def test_the_rate_holds_in_any_span():
    history = setting(1, rate={"max": 2, "perMs": 5000}), *job("a", 2, 3), *job("b", 4, 5)
    assert broken_rules(*history, *job("c", 6, 7)) == {"rate_exceeded"}
    assert broken_rules(*history, *job("c", 6.6, 8)) == set()
    assert broken_rules(*history, *job("c", 6, 7), setting(5, rate=None)) == set()


def test_no_more_keys_are_leased_than_allowed():
    history = setting(1, maxLeased=2), *job("a", 2, 6), *job("b", 3, 9)
    assert broken_rules(*history, *job("c", 4, 9)) == {"too_many_leases"}
    assert broken_rules(*history, *job("c", 5.8, 9)) == set()


def test_a_failover_excuses_a_lost_put_only_if_the_master_was_alone():
    from_alone = loss(5, since=3.9)
    failover = from_alone._replace(keeps_durable=True)
    lost = *FINISHED, put(4, 2)
    assert broken_rules(*lost, from_alone) == set()
    assert broken_rules(*lost, failover) == {"last_value_not_delivered"}
    assert broken_rules(*FINISHED, put(4, 2, outcome=UNKNOWN), failover) == set()


def test_only_during_a_failover_may_a_claim_miss_an_acknowledged_put():
    failover = Loss("q", 3, 6, 2, keeps_durable=True)
    rest = put(1, 1), put(4, 2), failover, claim(20, 2, "B"), use(21, "B")
    assert broken_rules(*rest, claim(5, 1, "A")) == set()
    assert broken_rules(*rest, claim(7, 1, "A")) == {"older_value_after_newer"}
