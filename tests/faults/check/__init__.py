"""Judges a history. It shares no code with the product, and never looks into Redis.

A rule fails only when no order of the overlapping operations could explain what was seen, so a
slow machine makes the verdict less sharp and never wrong. The one bound on how long an answer
takes, that of a log's waiting reader, is waived wherever a client found the machine slow.
"""

import functools
import math

from ..history import Board, Failure, Fault, FiniteWrite, Full, LogRead, LogWrite, Loss
from ..history import Revocation, SchedulePut, Surprise, TokenUse, Unrest, of_kind
from .boards import check_board
from .common import Losses, Violation, grouped
from .finite import check_finite_boards
from .logs import check_logs
from .queues import check_queue
from .revocations import check_revocations
from .schedules import check_schedules

# A round that a surprise has already failed may have been cut short.
NEED_A_QUIET_END = (
    "acknowledged_event_never_read",
    "last_value_not_delivered",
    "collected_value_lost",
    "tick_never_run",
    "expiry_not_announced",
    "message_never_read",
    "erasure_not_announced",
)
HARMLESS = ("reload_tidings", "flush_scripts", "reshard", "hand_over_in_cluster")
AFTERMATH = 10  # seconds after a harmful fault in which Tidings may still be finding its way back


def check(records):
    """Returns the violations in a history."""
    violations = [Violation("surprise", (record,)) for record in of_kind(Surprise, records)]
    violations += full_without_cause(records)
    violations += harmless_fault_failed_request(records)
    for own in grouped((r for r in records if hasattr(r, "name")), lambda r: r.name).values():
        violations += judge_of(own, records)(own, Losses(of_kind(Loss, own)))
    if of_kind(Surprise, records):
        return [violation for violation in violations if violation.rule not in NEED_A_QUIET_END]
    return violations


def judge_of(own, records):
    if of_kind(Board, own):
        return check_board
    if of_kind((Revocation, TokenUse), own):
        return check_revocations
    if of_kind(SchedulePut, own):
        return check_schedules
    if of_kind((LogRead, LogWrite), own):
        return functools.partial(check_logs, unrest=unrest_in(records))
    return check_finite_boards if of_kind(FiniteWrite, own) else check_queue


def unrest_in(records):
    """The spans in which no bound on time is demanded."""
    faults = [Unrest(fault.start, calm_after(fault)) for fault in of_kind(Fault, records)]
    return faults + of_kind((Unrest, Failure), records)


def calm_after(fault):
    return fault.end + (0 if fault.kind in HARMLESS else AFTERMATH)


def harmless_fault_failed_request(records):
    """A round has its harmless faults first, so that the aftermath of no other can be the cause."""
    faults = of_kind(Fault, records)
    first_start = min((fault.start for fault in faults), default=math.inf)
    first_harm = min((f.start for f in faults if f.kind not in HARMLESS), default=math.inf)
    for failure in of_kind(Failure, records):
        if first_start < failure.end < first_harm:
            begun = [fault for fault in faults if fault.start < failure.end]
            yield Violation("harmless_fault_failed_request", (failure, begun[-1]))


def full_without_cause(records):
    shortages = [fault for fault in of_kind(Fault, records) if fault.kind == "exhaust_memory"]
    for full in of_kind(Full, records):
        if not any(fault.start < full.end and full.start < fault.end for fault in shortages):
            yield Violation("full_without_cause", (full,))
