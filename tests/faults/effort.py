"""A history with no violation proves something only if the hard cases are in it."""

import math
from collections import Counter

from . import catalogue
from .check.schedules import PERIOD
from .history import (
    ERASED,
    EXPIRY,
    OK,
    REFUSED,
    UNKNOWN,
    Append,
    Claim,
    Clear,
    Erasure,
    Fault,
    FiniteRead,
    FiniteWrite,
    Full,
    HistoryRead,
    Job,
    KeyedPut,
    LeaseUse,
    LogRead,
    LogWrite,
    Loss,
    Message,
    Output,
    Put,
    Read,
    Revocation,
    SchedulePut,
    Setting,
    State,
    TokenUse,
    Upkeep,
)

# The least that each rig must see, whatever its faults.
ALWAYS = {
    "requests answered": 1000,
    "appends stored": 200,
    "events read": 1000,
    "states read": 20,
    "puts accepted": 200,
    "items claimed": 100,
    "appends replayed": 1,
    "puts parked": 1,
    "leases lost": 1,
    "reloads (expired)": 1,
    "boards cleared": 1,
    "items taken": 5,
    "items dead": 1,
    "upkeep (delete)": 5,
    "upkeep (redrive)": 5,
    "finite boards read closed": 5,
    "finite boards read gone": 1,
    "finite appends refused": 1,
    "messages (duplicate)": 1,
    "expiries announced": 5,
    "pauses": 1,
    "outputs read": 5,
    "puts replayed": 1,
    "items claimed in a group": 20,
    "keys generated": 20,
    "generated keys replayed": 1,
    "broadcasts repeated": 1,
    "values collected under a lease": 1,
    "collected arrays delivered": 5,
    "ticks delivered": 20,
    "schedules put again": 20,
    "schedules put under a lease": 1,
    "log lines stored": 100,
    "log writes lost": 5,
    "logs ended (done)": 10,
    "logs ended (dead)": 5,
    "logs ended (deleted)": 1,
    "ends awaited (polls)": 5,
    "ends awaited (stream)": 5,
    "history events read": 20,
    "erasures": 20,
    "erased events read": 20,
    "revocations": 3,
    "uses of a member's token (served)": 20,
    "uses of a member's token (revoked)": 20,
    "uses of a member's token (event)": 5,
}
# And what it must see when it has these.
AFTER = {
    catalogue.drop_redis_replies: "writes in doubt",
    catalogue.kill_redis: "writes refused",
    catalogue.exhaust_memory: "answers of full",
    catalogue.flush_all: "reloads (ahead)",
    catalogue.restore_snapshot: "reloads (reset)",
    catalogue.fail_over_to_lagging_replica: "failovers that must keep durable writes",
}


def cases_in(record):
    """Pairs of a case and how many of it the record holds."""
    match record:
        case Append(if_seq=int(), outcome=outcome) if outcome == REFUSED:
            pass  # ifSeq is refused without any fault
        case Append(outcome=outcome) | Put(outcome=outcome) if outcome != OK:
            yield {UNKNOWN: "writes in doubt", REFUSED: "writes refused"}[outcome], 1
        case Append(replayed=replayed):
            yield "appends replayed" if replayed else "appends stored", 1
        case Put(result=result, collects=collects):
            yield "puts accepted", 1
            yield "puts parked", result == "parked" and not collects
            yield "values collected under a lease", result == "parked" and collects
        case SchedulePut(result=result):
            yield "schedules put again", result in ("replaced", "parked")
            yield "schedules put under a lease", result == "parked"
        case Read(reason=None, events=events):
            yield "events read", len(events)
            yield "expiries announced", sum(event.write == EXPIRY for event in events)
            yield "erased events read", sum(event.write == ERASED for event in events)
        case Read(name=name) if "cleared" in name:
            pass  # its deletes cause reloads without any fault
        case Read(reason=reason):
            yield f"reloads ({reason})", 1
        case State():
            yield "states read", 1
        case Job(outcome=outcome, replayed=replayed):
            yield "generated keys replayed" if replayed else "keys generated", outcome == OK
        case Claim(seconds=seconds, group=group):
            yield "items claimed" if seconds else "items taken", 1
            yield "items claimed in a group", group is not None
            yield "collected arrays delivered", len(record.values) > 1
            yield "ticks delivered", record.tick is not None
            yield "ticks delivered on time", record.end - (record.tick or -math.inf) < PERIOD
        case LeaseUse(result="dead"):
            yield "items dead", 1
        case LeaseUse(result="lost"):
            yield "leases lost", 1
        case Loss(name=name, keeps_durable=True) if name.startswith(
            "finite-"
        ):  # one for each fault
            yield "failovers that must keep durable writes", 1
        case Full():
            yield "answers of full", 1
        case Fault(kind="stall"):
            yield "slow moves excused", 1
        case Clear(outcome=outcome):
            yield "boards cleared", outcome == OK
        case Erasure(outcome=outcome):
            yield "erasures", outcome == OK
        case Revocation(outcome=outcome):
            yield "revocations", outcome == OK
        case TokenUse(result=result):
            yield f"uses of a member's token ({result})", 1
        case Upkeep(action=action, outcome=outcome):
            yield f"upkeep ({action})", outcome == OK
        case FiniteRead(places=places, closed=closed):
            yield "finite boards read closed", closed
            yield "finite boards read gone", not places
        case FiniteWrite(action="append", outcome=outcome):
            yield "finite appends refused", outcome == REFUSED
        case Message(result=str(result)):
            yield f"messages ({result})", 1
        case Setting(changes=changes, outcome=outcome):
            yield "pauses", outcome == OK and bool(changes.get("paused"))
        case Output():
            yield "outputs read", 1
        case KeyedPut(replayed=replayed):
            yield "puts replayed", replayed
        case LogWrite(outcome=outcome, count=count, code=code):
            yield "log lines stored", count * (outcome == OK)
            yield "log writes lost", code == "lost"
        case LogRead(way="audit", closed=True, events=[*_, last]):
            yield f"logs ended ({last.job})", 1
        case LogRead(way="polls" | "stream" as way, closed=closed, reason=reason):
            yield f"ends awaited ({way})", closed
            yield "reloads of logs", reason is not None
        case HistoryRead(events=events):
            yield "history events read", len(events)


def count_cases(records):
    tally = Counter()
    for record in records:
        for case, count in cases_in(record):
            tally[case] += count
    return tally


def shortfalls(tally, faults):
    needs = ALWAYS | {AFTER[fault]: 1 for fault in faults if fault in AFTER}
    return [
        f"{tally[case]} of {least} {case}" for case, least in needs.items() if tally[case] < least
    ]
