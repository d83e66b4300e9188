"""What a run prints."""

import statistics
from collections import Counter

from .check.common import grouped


def total_tally(verdicts):
    return sum((verdict.tally for verdict in verdicts), Counter())


def print_round(verdict):
    kinds = " ".join(dict.fromkeys(recovery.fault for recovery in verdict.recoveries))
    result = "FAIL" if verdict.violations else "ok  "
    answered = verdict.tally["requests answered"]
    print(f"{result} {verdict.name}: {answered} answered; {kinds}", flush=True)
    print_violations(verdict.violations)


def print_violations(violations):
    for same in grouped(violations, lambda violation: violation.rule).values():
        print(f"  {len(same)} of {same[0]}", flush=True)


def print_summary(verdicts):
    recoveries = [recovery for verdict in verdicts for recovery in verdict.recoveries]
    print(f"\n{'seconds until all clients worked again':>52}")
    print(f"{'fault':30}{'times':>6}{'median':>8}{'most':>8}  requests that failed")
    for kind, same in sorted(grouped(recoveries, lambda recovery: recovery.fault).items()):
        failures = sum((recovery.failures for recovery in same), Counter())
        failed = ", ".join(f"{count} {cause}" for cause, count in failures.most_common()) or "none"
        seconds = [recovery.seconds for recovery in same]
        median = statistics.median(seconds)
        print(f"{kind:30}{len(same):6}{median:8.2f}{max(seconds):8.2f}  {failed}")
    print()
    for setup, own in grouped(verdicts, lambda verdict: verdict.name.split("-")[0]).items():
        print_totals(setup, own)
    print_totals("in all", verdicts)


def print_totals(title, verdicts):
    faults = sum(len(verdict.recoveries) for verdict in verdicts)
    counts = (f"{count:,} {what}" for what, count in sorted(total_tally(verdicts).items()))
    print(f"{title}: {faults:,} faults, {', '.join(counts)}")
