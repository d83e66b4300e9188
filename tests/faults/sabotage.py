"""Proves the judge and the queue's model test: builds Tidings with one safeguard removed, and
expects the matching verdict."""

import os
import shutil
import subprocess
import sys

from harness import ROOT, scratch_dir

from .campaign import Plan, run_side_by_side
from .safeguards import MODEL, SABOTAGES

MOST_FAULTS = 240  # a broken build that survives this many has escaped
MOST_CONVERSATIONS = 500  # and one that survives this many of the model test's
AT_ONCE = 3


def edited(sabotage):
    text = (ROOT / "app" / sabotage.path).read_text()
    assert text.count(sabotage.safeguard) == 1, f"{sabotage.path} has changed: mend {__file__}"
    return text.replace(sabotage.safeguard, sabotage.instead)


def copy_of_source():
    """One tree serves all the builds, so that each compiles only what it has changed."""
    tree = scratch_dir()
    for folder in ("app", "scripts", "tests/hooks"):
        shutil.copytree(ROOT / folder, tree / folder)
    shutil.copy2(ROOT / "Makefile", tree)
    return tree


def build(sabotage, tree, target):
    (tree / "app" / sabotage.path).write_text(edited(sabotage))
    command = ["env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "make", "-C", tree, "CFLAGS=-O1"]
    subprocess.run([*command, target], check=True, stdout=subprocess.DEVNULL)
    shutil.copyfile(ROOT / "app" / sabotage.path, tree / "app" / sabotage.path)
    return tree / target


def plan_for(sabotage, tree, seed, pause_ms):
    program = build(sabotage, tree, "build/tidings").rename(tree / f"tidings-{sabotage.name}")
    plan = Plan(f"{seed}.{sabotage.name}", sabotage.setup, sabotage.faults, pause_ms, MOST_FAULTS)
    return plan._replace(ends_at=sabotage.rule, program=program)


def report(sabotage, is_caught, where=""):
    result = "caught " if is_caught else "ESCAPED"
    print(f"{result} {sabotage.name:14} by {sabotage.rule}{where}", flush=True)
    return is_caught


def show_to_judge(sabotages, tree, seed, pause_ms):
    runs = run_side_by_side([plan_for(each, tree, seed, pause_ms) for each in sabotages], AT_ONCE)
    return [
        report(each, verdicts[-1].breaks(each.rule), f" in round {len(verdicts)}")
        for each, verdicts in zip(sabotages, runs)
    ]


def show_to_model(sabotage, tree, seed):
    """Only a conversation that went wrong counts, and not a test that could not start."""
    program = build(sabotage, tree, "build/tidings-hooked")
    options = {"SEED": seed, "RUNS": MOST_CONVERSATIONS, "SHRINK": 0}
    env = {f"TEST_MODEL_{name}": str(value) for name, value in options.items()}
    test = subprocess.run(
        [sys.executable, "-m", "pytest", "--tb=short", ROOT / "tests/api/test_queue_model.py"],
        env=os.environ | env | {"TEST_PROGRAM": str(program)},
        capture_output=True,
        text=True,
    )
    return report(sabotage, "AssertionError" in test.stdout and "Falsifying" in test.stdout)


def run(seed, pause_ms, names):
    chosen = [each for each in SABOTAGES if each.name in names or not names]
    tree = copy_of_source()
    judged = show_to_judge([each for each in chosen if each.rule != MODEL], tree, seed, pause_ms)
    return judged + [show_to_model(each, tree, seed) for each in chosen if each.rule == MODEL]
