"""What keeps a run from passing on too little, and the sabotage from going out of date."""

from collections import Counter

import pytest

from harness import ROOT

from faults import catalogue
from faults.campaign import MOST_EXTRA_ROUNDS, Plan, Verdict, rounds_of
from faults.check import HARMLESS
from faults.effort import ALWAYS, count_cases, shortfalls
from faults.history import REFUSED, UNKNOWN, Append, Read
from faults.sabotage import edited
from faults.safeguards import SABOTAGES


def play(plan, tally):
    verdicts, rounds = [], []
    for faults in rounds_of(plan, verdicts):
        rounds.append(faults)
        verdicts.append(Verdict("round", [], Counter(tally), faults))
    return rounds


def test_an_empty_history_falls_short_in_everything():
    assert len(shortfalls(count_cases([]), [])) == len(ALWAYS)


def test_a_fault_that_nobody_noticed_falls_short():
    faults = [catalogue.restore_snapshot, catalogue.drop_redis_replies]
    assert shortfalls(Counter(ALWAYS), faults) == [
        "0 of 1 reloads (reset)",
        "0 of 1 writes in doubt",
    ]
    noticed = [Read("b", 0, 1, "1-a", "1-b", reason="reset"), Append("b", 0, 1, "w", 1, UNKNOWN)]
    assert shortfalls(Counter(ALWAYS) + count_cases(noticed), faults) == []


def test_a_slow_run_gets_more_rounds_but_not_for_ever():
    plan = Plan("1", "single", [catalogue.kill_worker], 0)
    assert len(play(plan, ALWAYS)) == 1
    assert len(play(plan, ALWAYS | {"requests answered": 250})) == 4
    assert len(play(plan, {})) == 1 + MOST_EXTRA_ROUNDS


def test_a_seed_fixes_the_order_of_the_faults():
    faults = catalogue.FAULTS["cluster"]
    first, again, other = (play(Plan(seed, "cluster", faults, 0), {}) for seed in "112")
    assert first == again != other
    assert set(sum(first, [])) == set(faults)


@pytest.mark.parametrize("sabotage", SABOTAGES, ids=lambda sabotage: sabotage.name)
def test_a_sabotage_still_finds_its_safeguard(sabotage):
    assert edited(sabotage) != (ROOT / "app" / sabotage.path).read_text()


def test_a_conflict_is_no_sign_of_an_outage():
    refused = Append("b", 0, 1, "w", 1, REFUSED)
    assert count_cases([refused, refused._replace(if_seq=0)])["writes refused"] == 1


def test_harmless_faults_come_before_any_other_of_their_round():
    for faults in play(Plan("1", "cluster", catalogue.FAULTS["cluster"], 0), {}):
        harms = [fault.__name__ not in HARMLESS for fault in faults]
        assert harms == sorted(harms)


def test_reloads_that_a_delete_explains_are_no_sign_of_a_loss():
    reload = Read("whole-cleared", 0, 1, "1-a", "0", reason="ahead")
    assert not count_cases([reload])["reloads (ahead)"]
