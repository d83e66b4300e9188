"""Injects faults into the real stack, and judges what its clients saw.

With no arguments, each fault happens once on each of the usual setups.
"""

import argparse
import math
import signal
import sys
import time
from pathlib import Path

from . import history, sabotage, soak
from .campaign import Plan, run_side_by_side
from .check import check
from .report import print_summary, print_violations
from .setups import SETUPS, USUAL

KINDS = sorted({fault.__name__ for setup in SETUPS.values() for fault in setup.faults})


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make faults FAULTS_ARGS=", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="fixes the faults and each client's choices")
    add(
        "--topology",
        nargs="+",
        choices=SETUPS,
        default=USUAL,
        metavar="SETUP",
        help="a rig for each, side by side; one may be named twice: " + ", ".join(SETUPS),
    )
    add("--only", nargs="+", choices=KINDS, metavar="FAULT", help=", ".join(KINDS))
    add("--faults", type=int, default=0, help="go on until there have been this many in all")
    add("--operations", type=int, default=0, help="and until this many requests were answered")
    add("--minutes", type=float, default=math.inf, help="but begin no round for them after this")
    add("--pause", type=float, default=30, metavar="MS", help="a client's mean rest (30)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--sabotage", nargs="*", metavar="NAME", help="see the judge catch broken builds")
    instead("--soak", type=int, metavar="SECONDS", help="watch workers' memory and descriptors")
    instead("--check", type=Path, metavar="FILE", help="judge a saved history again")
    return parser.parse_args()


def run_campaign(options):
    plans = []
    for index, name in enumerate(options.topology):
        faults = [f for f in SETUPS[name].faults if f.__name__ in (options.only or KINDS)]
        if faults:
            targets = options.faults, options.operations
            plan = Plan(f"{options.seed}.{index}", name, faults, options.pause, *targets)
            plans.append(plan._replace(deadline=time.monotonic() + options.minutes * 60))
    rounds = [verdict for verdicts in run_side_by_side(plans) for verdict in verdicts]
    print_summary(rounds)
    return [not verdict.violations for verdict in rounds]


def check_file(path):
    violations = check(history.load(path))
    print_violations(violations)
    return [not violations]


def main():
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if options.sabotage is not None:
        results = sabotage.run(options.seed, options.pause, options.sabotage)
    elif options.soak:
        results = soak.run(options.seed, options.pause, options.soak)
    elif options.check:
        results = check_file(options.check)
    else:
        results = run_campaign(options)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted")
