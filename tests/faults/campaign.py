"""Deals faults into rounds, plays them on each rig in a process of its own, and judges."""

import itertools
import math
import multiprocessing
import random
import shutil
import signal
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import PROGRAM, ROOT

from . import history
from .catalogue import LOSING_DATA
from .check import HARMLESS, Violation, check
from .effort import count_cases, shortfalls
from .report import print_round, total_tally
from .rig import Rig
from .setups import SETUPS

EVIDENCE = ROOT / "build/faults"
FAULTS_A_ROUND = 6
MOST_EXTRA_ROUNDS = 20

done_by_all = None  # in a process of the pool: the faults and the answered requests of the run


class Plan(NamedTuple):
    """Every one of `faults` happens at least once, and again until both targets are met by all the
    plans of a run together.

    The first violation ends the run, or with `ends_at` only a violation of that rule.
    """

    seed: str
    setup: str
    faults: list
    pause_ms: float
    target_faults: float = 0
    target_operations: float = 0
    ends_at: str = None
    program: Path = PROGRAM
    deadline: float = math.inf  # on the monotonic clock; the targets lapse then


class Verdict(NamedTuple):
    name: str
    violations: list
    tally: Counter = Counter()
    recoveries: list = ()

    def breaks(self, rule):
        return any(rule in (None, violation.rule) for violation in self.violations)


def deal(faults, chance):
    """Each fault once. Losses share one round, so that in the others nothing is excused. Those that
    must fail no request come first in their round."""
    keeping = [fault for fault in faults if fault not in LOSING_DATA]
    chance.shuffle(keeping)
    starts = range(0, len(keeping) or 1, FAULTS_A_ROUND)
    rounds = [keeping[start : start + FAULTS_A_ROUND] for start in starts]
    rounds[-1] += [fault for fault in faults if fault in LOSING_DATA]
    chance.shuffle(rounds[-1])
    return [sorted(faults, key=lambda fault: fault.__name__ not in HARMLESS) for faults in rounds]


def rounds_of(plan, verdicts):
    """The faults of each round, for as long as the verdicts so far call for more."""
    chance = random.Random(plan.seed)
    yield from deal(plan.faults, chance)
    deals = itertools.chain.from_iterable(deal(plan.faults, chance) for _ in itertools.count())
    while is_short_of_targets(plan, verdicts) and time.monotonic() < plan.deadline:
        yield next(deals)
    # A slow machine gets the time to do as much as a fast one.
    for faults in itertools.islice(deals, MOST_EXTRA_ROUNDS):
        if shortfalls_of(plan, verdicts):
            yield faults


def shortfalls_of(plan, verdicts):
    return shortfalls(total_tally(verdicts), plan.faults)


def work_in(verdicts):
    faults = sum(len(verdict.recoveries) for verdict in verdicts)
    return faults, total_tally(verdicts)["requests answered"]


def is_short_of_targets(plan, verdicts):
    faults, operations = work_in(verdicts) if plan.ends_at or not done_by_all else done_by_all[:]
    return faults < plan.target_faults or operations < plan.target_operations


def share_progress(verdict):
    with done_by_all.get_lock():
        done_by_all[:] = [a + b for a, b in zip(done_by_all[:], work_in([verdict]))]


def judge(rig, name, faults):
    played = rig.play(name.replace("+", "."), faults)
    tally = played.tally + count_cases(played.records)
    verdict = Verdict(name, check(played.records), tally, played.recoveries)
    print_round(verdict)
    if verdict.violations:
        keep_evidence(rig, name, played.records)
    return verdict


def keep_evidence(rig, name, records):
    folder = EVIDENCE / name
    folder.mkdir(parents=True, exist_ok=True)
    history.save(records, folder / "history.jsonl")
    for number, process in enumerate(rig.processes()):
        shutil.copy(process.log_path, folder / f"{number}-{process.log_path.name}")
    print(f"  the history and the logs are in {folder}", flush=True)


def play_rounds(plan, verdicts):
    """Stops at a round that fails, since that may have left the stack in any state."""
    spacing = plan.target_operations / plan.target_faults if plan.target_faults else 0
    with Rig(SETUPS[plan.setup], plan.pause_ms / 1000, spacing, plan.program) as rig:
        for number, faults in enumerate(rounds_of(plan, verdicts), 1):
            verdicts.append(judge(rig, f"{plan.setup}-{plan.seed}.{number}", faults))
            share_progress(verdicts[-1])
            if verdicts[-1].breaks(plan.ends_at):
                return
            rig.backend.forget_everything()
    if missing := shortfalls_of(plan, verdicts):
        verdicts.append(Verdict(plan.setup, [Violation("too_little_done", missing)]))
        print_round(verdicts[-1])


def run_plan(plan):
    """A rig that breaks down fails the run, but does not take the other rigs' results with it."""
    verdicts = []
    try:
        play_rounds(plan, verdicts)
    except Exception as error:
        traceback.print_exc()
        verdicts.append(Verdict(plan.setup, [Violation("rig_broke_down", (repr(error),))]))
        print_round(verdicts[-1])
    return verdicts


def join_pool(progress):
    """A process whose pool is ended stops its servers first, and only once."""
    global done_by_all
    done_by_all = progress
    signal.signal(signal.SIGINT, lambda *_: None)

    def unwind(*_):
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise SystemExit(1)

    signal.signal(signal.SIGTERM, unwind)


def run_side_by_side(plans, at_once=None):
    """The verdicts of each plan."""
    # A spawned process imports the harness afresh, and removes its own folders when it exits.
    context = multiprocessing.get_context("spawn")
    with context.Pool(at_once or len(plans) or 1, join_pool, [context.Array("q", 2)]) as pool:
        verdicts = pool.map(run_plan, plans, chunksize=1)
        pool.close()
        pool.join()
    return verdicts
