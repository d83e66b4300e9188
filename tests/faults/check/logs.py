"""The rules for the logs of jobs, and for their queue's history.

A loss of data takes an item, its log and the history back together, and a reader who saw more is
told to reload. So it excuses nothing within what one reader saw, nor among the audits.
"""

import itertools
import math

from ..history import OK, Claim, HistoryRead, LogRead, LogWrite, Put, of_kind
from .common import CLOCK_SLACK, grouped, violations_of
from .log_facts import ENDS, LogFacts, end_of, last_start, lines_in
from .queue_facts import QueueFacts
from .queues import KEY_RULES

NOTICE_SECONDS = 2
MAY_FOLLOW = {
    None: ("started", "deleted"),
    "started": ("retrying", *ENDS),
    "retrying": ("started", "deleted"),
}


def log_out_of_order(facts):
    """Numbers have no gaps, and an attempt begins only when the one before has ended."""
    for read in facts.reads:
        own = [None, *(event.job for event in read.events if event.job)]
        is_ordered = all(a in ENDS or b in MAY_FOLLOW[a] for a, b in itertools.pairwise(own))
        if not is_ordered or any(event.seq != seq for seq, event in enumerate(read.events)):
            yield read, *read.events


def event_after_end(facts):
    for read in facts.reads:
        if end_of(read) and end_of(read) != read.events[-1]:
            yield read, end_of(read), read.events[-1]


def closed_apart_from_end(facts):
    """A reader that waited may have given up between the closing event and the word `closed`."""
    for read in facts.reads:
        if read.closed != bool(end_of(read)) and not read.reason:
            if read.closed or read in facts.snapshots:
                yield (read,)


def log_changed(facts):
    for a, b in facts.losses.coexisting({None: facts.reads}):
        if any(one != other for one, other in zip(a.events, b.events)):
            yield a, b
        for first, then in ((a, b), (b, a)):
            if first.closed and len(then.events) > len(first.events):
                yield first, then


def log_reloaded_without_cause(facts):
    for read in facts.reads:
        if read.reason and not facts.losses.may_separate(read, read):
            yield (read,)


def log_never_ended(facts):
    """A put that got no answer may land after the queue has drained."""
    if (audit := facts.audit) and audit.exists and not audit.closed:
        if facts.accepted or facts.claims:
            yield audit, *audit.events[-1:]


def start_not_logged(facts):
    for put in facts.accepted:
        yield from ((put, read) for read in facts.snapshots_after_durable(put) if not read.exists)
    for claim in facts.claims:
        for read in facts.snapshots_after(claim):
            if ("started", claim.attempt) not in ((e.job, e.number) for e in read.events):
                yield claim, read


def sure_ends(facts):
    """Each answered operation that left the job ended, and the closing events that fit it."""
    for use in (use for lease in facts.leases for use in lease.honoured):
        if use.action == "ack":
            yield use, ("done", "deleted")  # the ack of a deleted key is honoured too
        elif use.result == "dead":
            yield use, ("dead",)
    for put, removal in itertools.product(facts.accepted, facts.removals):
        if removal.outcome == OK and put.end < removal.start:
            if not facts.losses.may_hide_durable(put, removal):
                yield removal, ENDS


def end_not_logged(facts):
    for operation, fitting in sure_ends(facts):
        for read in facts.snapshots_after(operation):
            if not end_of(read) or end_of(read).job not in fitting:
                yield operation, read


def has_cause(facts, read, end):
    if end.job == "deleted":
        return any(removal.start < read.end for removal in facts.removals)
    started = last_start(read)
    uses = [use for x in facts.leases_of(started) for use in x.possible if use.start < read.end]
    if end.job == "done":
        return any(use.action == "ack" and end.lease in (None, use.lease) for use in uses)
    may_have_expired = started and end.time > started.time + facts.shortest_lease - CLOCK_SLACK
    gave_up = any(use.action == "retry" and use.result in (None, "dead") for use in uses)
    return may_have_expired or gave_up


def end_without_cause(facts):
    for read in facts.reads:
        if (end := end_of(read)) and not has_cause(facts, read, end):
            yield read, end, *(use for lease in facts.leases for use in lease.uses)


def ended_job_delivered(facts):
    for read, claim in itertools.product(facts.reads, facts.claims):
        if end_of(read) and read.end < claim.start and not facts.losses.may_separate(read, claim):
            yield read, claim


def line_outside_its_attempt(facts):
    """A lease's lines follow one `started`, of its own attempt, and no other lease's lines do."""
    for read in facts.reads:
        start_of, owner_of = {}, {}
        for before, line in lines_in(read):
            is_started = before and before.job == "started"
            is_own = is_started and facts.lease_of.get(line.lease) in facts.leases_of(before)
            is_together = start_of.setdefault(line.lease, before) == before
            if not (
                is_own and is_together and owner_of.setdefault(before, line.lease) == line.lease
            ):
                yield read, before, line


def ended_lease_logged(facts):
    """Of attempts with one idempotency key, the first may have stored what a later one is told."""
    for write in facts.stored:
        lease = facts.lease_of[write.lease]
        sent = min(
            w.start for w in facts.writes if (w.lease, w.first) == (write.lease, write.first)
        )
        endings = (use for use in lease.honoured if use.end < sent)
        is_spent = any(not facts.losses.may_separate(use, write) for use in endings)
        if is_spent or sent > lease.latest_expiry(before=sent):
            yield write, lease.claim, *lease.uses


def live_lease_not_logged(facts):
    for write in facts.turned_away:
        lease = facts.lease_of[write.lease]
        is_cancelled = any(removal.start < write.end for removal in facts.removals)
        if write.end < lease.earliest_end() and not is_cancelled:
            if not facts.losses.may_undo(lease.claim.start, lease.last_news, write.end):
                yield write, lease.claim, *lease.uses


def refused_line_stored(facts):
    for read in facts.reads:
        for _, line in lines_in(read):
            if not any(write.start < read.end for write in facts.writes_of(line)):
                yield read, line


def line_stored_twice(facts):
    for read in facts.reads:
        copies = grouped((line for _, line in lines_in(read)), lambda x: (x.lease, x.number))
        yield from ((read, *same) for same in copies.values() if len(same) > 1)


def lines_out_of_order(facts):
    """A worker sends one write at a time, but one that got no answer may land after later ones."""
    for read in facts.reads:
        for (_, a), (_, b) in itertools.pairwise(lines_in(read)):
            if a.lease == b.lease and a.number > b.number:
                if all(write.outcome == OK for write in facts.writes_of(b)):
                    yield read, a, b


def acknowledged_line_missing(facts):
    for write in facts.stored:
        lines = [(None, write.lease, write.first + n) for n in range(write.count)]
        for read in facts.snapshots_after_durable(write):
            there = read.events[write.seq :][: write.count]
            if [(event.job, event.lease, event.number) for event in there] != lines:
                yield write, read


def ended_by(facts):
    """When the job had surely ended. A last lease that ran out did so then, noticed or not."""
    if not (end := facts.audit and end_of(facts.audit)):
        return math.inf
    started = last_start(facts.audit) if end.job == "dead" else None
    leases = (x for x in facts.leases_of(started) if x.claim.end > started.time - CLOCK_SLACK)
    expiries = (lease.latest_expiry(before=math.inf) for lease in leases)
    return min(end.time + CLOCK_SLACK, max(expiries, default=math.inf))


def end_learnt_late(facts):
    for read in (read for read in facts.reads if read not in facts.snapshots):
        due = max(read.start, ended_by(facts)) + NOTICE_SECONDS
        if read.end > due and facts.is_calm(read.start, due):
            yield read, f"the job had ended by {ended_by(facts)}"


def history_differs_from_logs(facts):
    """One event for each job that is done or dead, but for those that it has trimmed."""
    for history in of_kind(HistoryRead, facts.records):
        events = grouped(history.events, lambda event: event.key)
        oldest = history.events[0] if history.events else None
        whole_from = oldest.time + CLOCK_SLACK if oldest and oldest.seq else -math.inf
        audits = {r.key: r for r in of_kind(LogRead, facts.records) if r.way == "audit"}
        for key in sorted(audits.keys() | events.keys()):
            end = key in audits and end_of(audits[key])
            started = end and end.job != "deleted" and last_start(audits[key])
            expected = [(end.job, started.number)] if started else []
            is_trimmed = started and not events[key] and end.time < whole_from
            if [(e.result, e.attempts) for e in events[key]] != expected and not is_trimmed:
                yield audits.get(key), end, *events[key]


LOG_RULES = (
    *(log_out_of_order, event_after_end, closed_apart_from_end, log_changed),
    *(log_reloaded_without_cause, log_never_ended),
    *(start_not_logged, end_not_logged, end_without_cause, ended_job_delivered),
    *(line_outside_its_attempt, ended_lease_logged, live_lease_not_logged),
    *(refused_line_stored, line_stored_twice, lines_out_of_order, acknowledged_line_missing),
    end_learnt_late,
)


def check_logs(records, losses, unrest):
    queue = QueueFacts(records, losses)
    violations = violations_of([history_differs_from_logs], queue)
    by_key = grouped(of_kind((Put, Claim, LogWrite, LogRead), records), lambda record: record.key)
    for key, own in by_key.items():
        violations += violations_of(KEY_RULES + LOG_RULES, LogFacts(key, own, queue, unrest))
    return violations
