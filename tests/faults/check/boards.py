"""The rules for a board. Each yields the evidence of its violations, and is named after them."""

from typing import NamedTuple

from ..history import ANY_REASON, ERASED, OK, ORIGIN, seq_of
from . import erasures, presence, producers
from .board_facts import BoardFacts, steps
from .common import grouped, violations_of


def skip_or_repeat(facts):
    """Events run from exactly the reader's cursor, and `next` is the cursor after the last."""
    for read in facts.reads:
        numbered = all(seq_of(at) == e.seq == seq_of(e.cursor) - 1 for at, e in steps(read))
        reached = read.events[-1].cursor if read.events else read.cursor
        if not numbered or (read.events if read.reason else read.next != reached):
            yield (read,)


def reload_not_told(facts):
    """An event has one predecessor. Whoever reached it from another crossed a fork unwarned."""
    for read in facts.reads:
        for before, event in steps(read):
            known = facts.parent[event.cursor], facts.event[event.cursor]
            if known[0] != before or (known[1] != event and event.write != ERASED):
                yield read, f"another reader went from {known[0]} to {known[1]}"


def reload_without_cause(facts):
    for read in facts.reads:
        ahead = seq_of(read.cursor) > seq_of(read.next)
        if read.reason == "expired":
            justified = facts.may_have_expired(read)
        elif read.reason in ("ahead", "reset"):
            justified = ahead == (read.reason == "ahead") and facts.may_be_forgotten(read)
        elif read.reason == ANY_REASON:
            justified = facts.may_have_expired(read) or facts.may_be_forgotten(read)
        else:
            justified = read.reason is None
        if not justified:
            yield read, *facts.losses


def head_beyond_appends(facts):
    for read in facts.reads:
        if read.reason and seq_of(read.next) > facts.highest_head(read):
            yield (read,)


def refused_write_stored(facts):
    """An event, or a replayed answer, needs an attempt that was sent and not refused."""
    for cursor, event in facts.event.items():
        attempts = facts.attempts.get(event.write, [])
        if not any(a.start < facts.written(cursor)[1] and event.index < a.count for a in attempts):
            yield event, *(append for append in facts.appends if append.write == event.write)
    for ack in facts.acks:
        others = (a for a in facts.attempts[ack.write] if a is not ack and a.start < ack.end)
        if ack.replayed and not any(others):
            yield (ack,)


def batch_torn(facts):
    for cursor, event in facts.event.items():
        before = facts.event.get(facts.parent[cursor])
        if before is None or before.write not in facts.attempts:
            continue
        if before.index + 1 < facts.attempts[before.write][0].count:
            whole = (event.write, event.index) == (before.write, before.index + 1)
        else:
            whole = event.index == 0
        if not whole:
            yield before, event


class Placement(NamedTuple):
    """Between `start` and `end`, a writer or a reader learnt that an event has this number."""

    seq: int
    write: str
    index: int
    start: float
    end: float


def placements(facts):
    for ack in facts.acks:
        for index in range(ack.count):
            yield Placement(ack.seq + index, ack.write, index, ack.start, ack.end)
    for cursor, event in facts.event.items():
        yield Placement(event.seq, event.write, event.index, *facts.written(cursor))


def number_used_twice(facts):
    for a, b in facts.losses.coexisting(grouped(placements(facts), lambda p: p.seq)):
        if (a.write, a.index) != (b.write, b.index):
            yield a, b


def stored_twice(facts):
    for a, b in facts.losses.coexisting(grouped(placements(facts), lambda p: (p.write, p.index))):
        if a.seq != b.seq:
            yield a, b
    firsts = grouped((ack for ack in facts.acks if not ack.replayed), lambda ack: ack.write)
    yield from facts.losses.coexisting(firsts)
    yield from facts.copies_in_one_lineage()


def guard_ignored(facts):
    for ack in facts.acks:
        if ack.if_seq not in (None, ack.seq):
            yield (ack,)


def acknowledged_event_missing(facts):
    """What was acknowledged is there for every later request."""
    heads = [(ack, ack.seq) for ack in facts.acks if not ack.replayed]
    heads += [(state, seq_of(state.cursor)) for state in facts.states]
    for read in facts.reads:
        if read.reason or (read.immediate and not read.events):
            heads.append((read, seq_of(read.next)))
    for operation, head in heads:
        if head < facts.lowest_head(operation):
            yield operation, f"the head had reached {facts.lowest_head(operation)}"


def acknowledged_event_never_read(facts):
    """Where only a loss or a delete drops events, some reader gets all the others in the end."""
    if facts.board.max_events is None and facts.board.ttl is None:
        seen = {(event.seq, event.write) for event in facts.event.values()}
        for ack in facts.acks:
            if facts.is_kept(ack) and any(
                (ack.seq + n, ack.write) not in seen for n in range(ack.count)
            ):
                yield (ack,)


def deleted_event_read(facts):
    for read in facts.reads:
        for clear in facts.clears if read.events else ():
            is_over = clear.outcome == OK and clear.end < read.start
            if is_over and facts.written(read.events[0].cursor)[1] < clear.start:
                if not facts.accidents.may_separate(clear, read):
                    yield read, clear


def state_differs_from_events(facts):
    keys = {event.key for event in facts.event.values()}
    for state in facts.states:
        latest = {}
        complete = state.cursor == ORIGIN
        for event in facts.lineage(state.cursor):
            latest.setdefault(event.key, [event.write, event.index])
            if complete := event.seq == 0 or len(latest) == len(keys):
                break
        compared = keys if complete else latest
        if any(state.values.get(key) != latest.get(key) for key in compared):
            yield state, latest


READING_RULES = (skip_or_repeat, reload_not_told, reload_without_cause)
APPENDING_RULES = (
    head_beyond_appends,
    refused_write_stored,
    batch_torn,
    number_used_twice,
    stored_twice,
    guard_ignored,
    acknowledged_event_missing,
    acknowledged_event_never_read,
    deleted_event_read,
    state_differs_from_events,
)
RULES = {
    "appends": READING_RULES + APPENDING_RULES,
    "state": READING_RULES + APPENDING_RULES,
    "presence": READING_RULES + presence.RULES,
    "producers": READING_RULES + producers.RULES,
    "erasures": READING_RULES + erasures.RULES,
}


def check_board(records, losses):
    facts = BoardFacts(records, losses)
    return violations_of(RULES[facts.board.written_by], facts)
