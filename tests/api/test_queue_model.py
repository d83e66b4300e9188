"""Random conversations with a queue, each answer compared with that of queue_model.py."""

import itertools
import os
import re
import uuid

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from queue_model import Model
from queues import HOUR, MINUTE, STATES, Queue, keys

from harness.client import Client, with_query

MAX_ATTEMPTS = 2
KEYS = ["a", "a/1", "a/2", "b"]
GROUPS = [None, "g", "g1", "h"]

# The queue and the model share one clock. Each request takes a millisecond of it.
STEP = 20 * MINUTE
durations = st.sampled_from([STEP, 2 * STEP])
delays = st.just(0) | durations

options = st.just({}) | st.fixed_dictionaries(
    {},
    optional={
        "delayMs": delays,
        "maxDelayMs": delays,
        "priority": st.sampled_from([0, 1, 9]),
        "version": st.integers(0, 2),
        "ifAbsent": st.booleans(),
    },
)
options |= st.sampled_from(
    [{"runAt": -STEP}, {"runAt": STEP // 2}, {"attempts": 1}, {"dead": True}]
)
rates = st.sampled_from([None, *({"max": most, "perMs": 2 * STEP} for most in (2, 5))])
lease_limits = st.sampled_from([None, 1, 2])
per_group = st.none() | st.fixed_dictionaries(
    {}, optional={"rate": rates, "maxLeased": lease_limits}
)
changes = st.fixed_dictionaries(
    {"paused": st.sampled_from([None, False, False, True])},
    optional={
        "rate": rates,
        "maxLeased": lease_limits,
        "maxAttempts": st.sampled_from([None, 1, 4]),
        "keepBackoff": st.booleans(),
    },
)
groups = st.sampled_from(GROUPS)
backlogs = st.tuples(groups, st.integers(1, 3))
filters = st.sampled_from([{}, {"ungrouped": True}, *({"group": name} for name in GROUPS[1:])])
# A key of None is left out, so that the queue makes one.
puts = st.tuples(st.sampled_from([*KEYS, None]), st.sampled_from([0, 0, 0, 600]), options, groups)
# Counted back from the newest lease, so that most are live and some are not.
some_leases = st.lists(st.integers(0, 3), min_size=1, max_size=3)
retries = st.sampled_from(
    [{"delayMs": 0}, {"delayMs": STEP}, {"release": True}, {"dead": True}],
)


def run_from(now, item):
    """In the strategies, runAt counts from now."""
    return {**item, "runAt": now + item["runAt"]} if "runAt" in item else item


class Direct(Client):
    """One connection straight to the worker, which is much quicker for thousands of requests."""

    def __init__(self, peer):
        self.peer = peer

    def request(self, method, path, body=None, headers=None, **query):
        once = (headers or {}).get("Idempotency-Key")
        return self.peer.request(method, with_query(path, query), body, HTTP_IDEMPOTENCY_KEY=once)


class Conversation(RuleBasedStateMachine):
    def __init__(self, stack):
        super().__init__()
        self.queue = Queue(stack, f"model-{uuid.uuid4().hex}")
        self.model = Model(MAX_ATTEMPTS)
        self.values = itertools.count()
        self.leases = []  # pairs of the delivered item and the model's lease
        self.last_put = None  # its items, header and answer, while a repeat would be known
        self.shown = {}  # key: its tag and the model's appearance, when they were last looked at
        self.new_keys = []
        self.clock = stack.clock

    @initialize(
        keep_backoff=st.booleans(),
        max_attempts=st.sampled_from([None, 4]),
        has_groups=st.sampled_from([True, True, False]),
        limits=per_group,
    )
    def start(self, keep_backoff, max_attempts, has_groups, limits):
        """A queue that has no groups takes other paths, so some conversations keep to those."""
        self.has_groups = has_groups
        self.change_settings({"keepBackoff": keep_backoff, "maxAttempts": max_attempts})
        if has_groups:
            self.limit_groups(limits)

    @rule(change=changes)
    def change_settings(self, change):
        self.model.set(**change)
        assert self.queue.set(**change).items() >= {k: v for k, v in change.items() if v}.items()

    @precondition(lambda self: self.has_groups)
    @rule(limits=per_group)
    def limit_groups(self, limits):
        self.model.set(perGroup=limits)
        expected = self.model.per_group if any(self.model.per_group.values()) else None
        assert self.queue.set(perGroup=limits)["perGroup"] == expected

    def tick(self):
        self.clock.shift(1)
        self.model.pass_time(1)

    def pick(self, places):
        chosen = [self.leases[~place] for place in places if place < len(self.leases)]
        return [item for item, _ in chosen], [lease for _, lease in chosen]

    def check_delivery(self, items, leases):
        fields = "key", "group", "value", "attempt", "writes"
        assert [tuple(map(item.get, fields)) for item in items] == [
            (each.key, each.group, each.value.value, each.value.attempts, each.value.writes)
            for each in leases
        ]

    def item(self, key, size, fields, group):
        named = {"key": key, "group": self.has_groups and group}
        value = str(next(self.values)).ljust(size)
        return {"value": value, **fields, **{name: text for name, text in named.items() if text}}

    def keys_given(self, items, reply):
        """The keys of a batch. Those that the queue made sort after all that it made before."""
        assert ("keys" in reply.json) == any("key" not in item for item in items)
        given = reply.json.get("keys") or keys(items)
        for item, key in zip(items, given, strict=True):
            assert item.get("key", key) == key
            if "key" not in item:
                assert key > max(self.new_keys, default="")
                self.new_keys.append(key)
        return given

    @rule(batch=st.lists(puts, min_size=1, max_size=4), then_claim=st.integers(0, 3))
    def put(self, batch, then_claim):
        items = [self.item(*each) for each in batch]
        sent = [run_from(self.clock.now_ms, item) for item in items]
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        reply = self.queue.api.post(f"{self.queue.path}/items", sent, headers=headers).expect()
        assert reply["results"] == [
            self.model.put(**run_from(self.model.now, item) | {"key": key})
            for item, key in zip(items, self.keys_given(items, reply))
        ]
        self.last_put = sent, headers, reply.json
        if then_claim:
            self.tick()
            self.claim(then_claim, STEP, [], None)

    @precondition(lambda self: self.has_groups)
    @rule(backlogs=st.lists(backlogs, min_size=1, max_size=3), then_claim=st.integers(0, 3))
    def put_backlogs(self, backlogs, then_claim):
        """Turns show only where several groups have several items."""
        batch = [(None, 0, {}, group) for group, count in backlogs for _ in range(count)]
        self.put(batch, then_claim)

    @precondition(lambda self: self.last_put)
    @rule()
    def repeat_put(self):
        items, headers, answer = self.last_put
        path = f"{self.queue.path}/items"
        assert self.queue.api.post(path, items, headers=headers).expect().json == answer

    @rule(
        most=st.integers(1, 5),
        lease_ms=durations,
        places=st.just([]) | some_leases,
        holder=st.sampled_from([None, "ann", "bob"]),
    )
    def claim(self, most, lease_ms, places, holder):
        finished, their_leases = self.pick(places)
        acks = [item["lease"] for item in finished]
        body = {"max": most, "leaseMs": lease_ms, "ack": acks, "holder": holder}
        reply = self.queue.post("claim", body).expect(acked=list(map(self.model.ack, their_leases)))
        leases = self.model.claim(most, lease_ms, keys(reply["items"]), holder)
        self.check_delivery(reply["items"], leases)
        self.leases += zip(reply["items"], leases)

    @rule(most=st.integers(1, 2))
    def take(self, most):
        items = self.queue.take(most)
        self.check_delivery(items, self.model.claim(most, STEP, keys(items), is_take=True))

    @rule(places=some_leases, has_outputs=st.booleans())
    def ack(self, places, has_outputs):
        items, leases = self.pick(places)
        outputs = [[next(self.values)] if has_outputs else None for _ in items]
        results = self.queue.settle("ack", items, outputs=outputs if has_outputs else None)
        assert results == list(map(self.model.ack, leases, outputs))
        self.read_outputs()

    @rule()
    def read_outputs(self):
        for key in KEYS + self.new_keys[-1:]:
            expected = self.model.output(key)
            self.queue.output(key).expect(200 if expected else 404, **(expected or {}))

    @rule(names=st.lists(st.sampled_from(KEYS), min_size=1, max_size=2))
    def release(self, names):
        assert self.queue.release(*names) == sum(map(self.model.release, names))

    @rule(places=some_leases, how=retries)
    def retry(self, places, how):
        items, leases = self.pick(places)
        assert self.queue.retry(*items, **how) == [self.model.retry(each, **how) for each in leases]

    @rule(places=some_leases, lease_ms=st.none() | durations)
    def extend(self, places, lease_ms):
        items, leases = self.pick(places)
        expected = [self.model.extend(lease, lease_ms) for lease in leases]
        deleted = [
            item["lease"]
            for item, lease in zip(items, leases)
            if self.model.is_live(lease) and lease.key not in self.model.latest
        ]
        body = {"leases": [item["lease"] for item in items], "leaseMs": lease_ms}
        self.queue.post("extend", body).expect(results=expected, deleted=deleted)

    @rule(names=st.none() | st.lists(st.sampled_from(KEYS), min_size=1, max_size=2), only=filters)
    def redrive(self, names, only):
        reply = self.queue.post("redrive", {"keys": names, **only} if names else only)
        chosen = [key for key in self.model.keys(**only) if not names or key in names]
        reply.expect(redriven=self.model.redrive(chosen), more=False)

    @rule(key=st.sampled_from(KEYS), as_prefix=st.booleans())
    def delete(self, key, as_prefix):
        if as_prefix:
            deleted = sum(self.model.delete(each) for each in KEYS if each.startswith(key))
            self.queue.delete_prefix(key).expect(deleted=deleted, more=False)
        else:
            self.model.delete(key)
            self.queue.delete(key)

    @rule(
        state=st.sampled_from([*STATES, None]),
        prefix=st.sampled_from([None, "a/"]),
        only=filters,
        deletes=st.booleans(),
    )
    def filter(self, state, prefix, only, deletes):
        query = {"state": state, "prefix": prefix, **only}
        chosen = self.model.keys(**query)
        assert keys(self.queue.walk(limit=2, **query)) == chosen
        assert self.queue.count(**query) == len(chosen)
        if deletes and any(query.values()):
            reply = self.queue.api.delete(f"{self.queue.path}/items", **query)
            reply.expect(deleted=sum(map(self.model.delete, chosen)), next=None)

    @rule(key=st.sampled_from(KEYS))
    def delete_if_unchanged(self, key):
        """By the tag that the key had when it was first seen after the last such try."""
        tag, then = self.shown.pop(key, ("*", None))
        now = self.model.appearance(key)
        status = 404 if not now else 204 if now == then else 409
        self.queue.api.delete(f"{self.queue.path}/item", key=key, ifTag=tag).expect(status)
        if status == 204:
            self.model.delete(key)

    @rule(ms=durations)
    def pass_time(self, ms):
        self.last_put = None
        self.queue.pass_time(ms)
        self.model.pass_time(ms)

    @invariant()
    def looks_like_the_model(self):
        model = self.model
        self.tick()
        expected = [(k, model.latest[k].value, model.state(k)) for k in sorted(model.latest)]
        items = self.queue.walk(place=True)
        assert [(i["key"], i["value"], i["state"]) for i in items] == expected
        for item in items:
            key, lease = item["key"], model.leases.get(item["key"])
            self.shown.setdefault(key, (item["tag"], model.appearance(key)))
            assert item["attempts"] == model.latest[key].attempts
            assert item.get("group") == model.latest[key].group
            assert item.get("holder") == (lease and lease.holder)
            assert item.get("leasedForMs", 0) == self.ms_held(key)
        places = {item["key"]: item["place"] for item in items}
        assert all(line == sorted(line, key=places.get) for line in model.lines().values())
        if self.has_groups:
            assert self.queue.groups() == model.groups()
        self.queue.counts().expect(
            **model.counts(),
            oldestAgeMs=model.oldest_age_ms(),
            puts=model.puts,
            acked=model.acked,
            paused=bool(model.settings.get("paused")),
            oldestLeaseMs=max(map(self.ms_held, model.latest), default=0),
        )

    def ms_held(self, key):
        lease = self.model.leases.get(key)
        return self.model.now - lease.began_at if lease else 0

    def teardown(self):
        """Whatever happened, the queue can be drained, and then holds only what expires."""
        self.queue.set(paused=None, rate=None, perGroup=None)
        self.queue.pass_time(HOUR)
        self.queue.post("redrive")
        while self.queue.take():
            pass
        assert all(re.match("meta|version|output|repl", name) for name in self.queue.stored())
        self.queue.api.delete(self.queue.path)
        assert self.queue.stored() == []


def test_a_queue_behaves_like_the_model(timed_stack, running):
    """For a longer search, set TEST_MODEL_RUNS and TEST_MODEL_SEED. With TEST_MODEL_SHRINK=0,
    a failure is reported as it was found."""
    shrinks = os.environ.get("TEST_MODEL_SHRINK") != "0"
    own = timed_stack("--max-attempts", MAX_ATTEMPTS, web=None)
    own.api = Direct(running(own.fastcgi()))
    run_state_machine_as_test(
        seed(int(os.environ.get("TEST_MODEL_SEED", 1)))(lambda: Conversation(own)),
        settings=settings(
            max_examples=int(os.environ.get("TEST_MODEL_RUNS", 25)),
            stateful_step_count=40,
            deadline=None,
            database=None,
            phases=[Phase.generate, Phase.shrink] if shrinks else [Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
