"""The rules for state keys that expire."""

from ..history import EXPIRY, REFUSED, Presence, latest_effect, of_kind
from .common import CLOCK_SLACK, grouped


def writes_by_key(facts):
    writes = (write for write in of_kind(Presence, facts.records) if write.outcome != REFUSED)
    return grouped(writes, lambda write: write.key)


def expiry_announced_twice(facts):
    """In any one history of the board, an expiry follows a value of that key."""
    for event in facts.event.values():
        if event.write == EXPIRY:
            earlier = facts.lineage(facts.parent[event.cursor])
            before = next((each for each in earlier if each.key == event.key), None)
            if before is None or before.write == EXPIRY:
                yield before, event


def expiry_not_announced(facts):
    """The round ends when every key has had time to go."""
    if not facts.reads:
        return
    last_events = {}
    for event in facts.lineage(max(facts.reads, key=lambda read: read.end).next):
        last_events.setdefault(event.key, event)
    yield from ((event,) for event in last_events.values() if event.write != EXPIRY)


def key_expired_early(facts):
    writes = writes_by_key(facts)
    for event in facts.event.values():
        if event.write == EXPIRY:
            seen = facts.written(event.cursor)[1]
            if all(seen < w.start + w.seconds - CLOCK_SLACK for w in writes[event.key]):
                yield event, *writes[event.key]


def expired_key_shown(facts):
    """No loss of data excuses this: a restored key still has its old deadline."""
    writes = writes_by_key(facts)
    for state in facts.states:
        for key in state.values:
            sent = (write for write in writes[key] if write.start < state.end)
            if all(latest_effect(w) + w.seconds + CLOCK_SLACK < state.start for w in sent):
                yield state, *writes[key]


RULES = (expiry_announced_twice, expiry_not_announced, key_expired_early, expired_key_shown)
