"""Each rule for schedules, on a history that keeps it and on the nearest one that breaks it."""

from faults import history
from faults.check import check
from faults.history import UNKNOWN, Claim, LeaseUse, Listing, Loss, SchedulePut

PUT = SchedulePut("q", 1, 1.5, "key")
MISSED_TICK = -600
TWICE = {"tick_run_again", "tick_finished_twice"}


def broken_rules(*records):
    return {violation.rule for violation in check([PUT, *records])}


def run(time, tick, action="ack", seconds=1, **fields):
    """A delivery with a lease of 10 s, and its end."""
    claim = Claim("q", time, time + 0.5, "key", 0, str(time), 10, tick=tick)
    end = time + seconds
    return claim, LeaseUse("q", end, end + 0.5, claim.lease, action, **fields)


def listing(**ticks):
    return Listing("q", 20, 20.5, ticks)


FIRST = run(2, MISSED_TICK)


def test_each_tick_has_a_run():
    assert broken_rules(*FIRST, listing(key=60), *run(60, 60), *run(125, 120)) == set()


def test_a_tick_is_not_run_before_its_time():
    assert broken_rules(*FIRST, *run(59, 60)) == {"tick_run_early"}
    assert broken_rules(*run(2, None)) == {"tick_run_early"}


def test_a_finished_tick_is_not_run_again():
    again = run(6, MISSED_TICK)
    assert broken_rules(*FIRST, *again) == TWICE
    assert broken_rules(*FIRST, again[0]) == {"tick_run_again"}
    assert broken_rules(*run(2, MISSED_TICK, "retry", result="dead"), *again) == TWICE
    assert broken_rules(*run(2, MISSED_TICK, "retry", result="retrying"), *again) == set()
    assert broken_rules(*run(2, MISSED_TICK, outcome=UNKNOWN, result=None), *again) == set()


def test_a_loss_excuses_a_second_run_only_if_it_took_the_ack():
    twice = *FIRST, *run(6, MISSED_TICK)
    assert broken_rules(*twice, Loss("q", 5, 5.5, since=2.8)) == set()
    assert broken_rules(*twice, Loss("q", 5, 5.5, since=4)) == TWICE


def test_a_claim_that_waited_does_not_finish_a_tick_again():
    claim, ack = run(6, MISSED_TICK)
    assert broken_rules(*FIRST, claim._replace(start=0), ack) == {"tick_finished_twice"}


def test_missed_ticks_give_one_run():
    assert broken_rules(*FIRST, *run(6, MISSED_TICK + 60)) == {"tick_run_again"}


def test_a_tick_that_comes_during_a_run_waits_for_its_end():
    long = run(58, MISSED_TICK, seconds=5)
    assert broken_rules(*long, *run(64, 60)) == set()
    assert broken_rules(*long, *run(60, 60)) == {"two_live_leases"}


def test_a_tick_that_is_due_is_run():
    assert broken_rules() == {"tick_never_run"}
    assert broken_rules(*run(2, MISSED_TICK, "retry", result="retrying")) == {"tick_never_run"}
    assert broken_rules(*run(2, MISSED_TICK, "retry", result="dead")) == set()
    assert broken_rules(Loss("q", 5, 5.5, since=0)) == set()


def test_a_schedule_lives_on():
    assert broken_rules(*FIRST, listing(other=60)) == {"schedule_ended"}
    assert broken_rules(*FIRST, listing(key=120)) == {"schedule_ended"}
    assert broken_rules(*FIRST, listing(), Loss("q", 5, 5.5, since=0)) == set()
    assert broken_rules(*FIRST, listing(), Loss("q", 5, 5.5, 0, True)) == {"schedule_ended"}


def test_a_saved_history_is_judged_the_same(tmp_path):
    records = [PUT, *FIRST, listing(other=60)]
    history.save(records, tmp_path / "history")
    assert check(history.load(tmp_path / "history")) == check(records) != []
