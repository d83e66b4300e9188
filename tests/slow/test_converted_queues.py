"""An earlier release builds a queue at random. This build gets a copy, and must act the same."""

import random
from base64 import b64encode

import pytest

from harness import Clock, Redis
from upgrade import snapshot
from upgrade.scene import HOUR, SECOND, is_since

QUEUE = "/queues/jobs"
KEYS = [f"{letter}/{number}" for letter in "aé" for number in range(700)]
OPERATIONS = 300
# The first three are opaque, and releases count `coalesced` at different moments.
MAY_DIFFER = {"tag", "lease", "before", "coalesced"}


class Host:
    """`leases` are all that its queue has given out. Requests and replies have their numbers."""

    def __init__(self, stack, leases=()):
        self.api, self.redis, self.leases = stack.api, stack.redis, list(leases)

    def call(self, method, route, body=None, **query):
        if "leases" in (body or {}):
            body = {**body, "leases": [self.leases[number] for number in body["leases"]]}
        reply = self.api.request(method, QUEUE + route, body, **query)
        assert reply.status in (200, 204), reply
        if route == "/claim":
            self.leases += [item["lease"] for item in reply["items"]]
        if route == "/extend" and "deleted" in reply.json:
            return {**reply.json, "deleted": list(map(self.leases.index, reply["deleted"]))}
        return reply.json

    def items(self):
        items, url = [], f"{QUEUE}/items"
        while url:
            page = self.api.get(url).expect(200)
            items, url = items + page["items"], page["next"]
        return items

    def take_all(self):
        items = []
        while taken := self.call("POST", "/take", {"max": 1000})["items"]:
            items += taken
        return items


class Dice(random.Random):
    """Makes requests that mean the same to the release and to this build."""

    def __init__(self, seed, release):
        super().__init__(seed)
        self.is_since_1_1 = is_since("1.1", release.version)

    def maybe(self, chance, **fields):
        return fields if self.random() < chance else {}

    def span_ms(self):
        return self.choice([1, 500, SECOND, 20 * SECOND, HOUR])

    def item(self):
        value = self.choice([None, self.random(), {"text": "é" * self.randrange(400)}])
        content = self.maybe(0.1, valueBase64=b64encode(self.randbytes(9)).decode())
        return {
            "key": self.choice(KEYS),
            **(content or {"value": value}),
            **self.maybe(0.2, priority=self.randrange(10)),
            **self.maybe(0.2, delayMs=self.span_ms(), maxDelayMs=2 * HOUR),
            **self.maybe(0.2, version=self.randrange(9)),
            **self.maybe(0.1, ifAbsent=True),
        }

    def put(self, _):
        return "POST", "/items", [self.item() for _ in range(self.randint(1, 80))]

    def claim(self, _):
        holder = self.maybe(0.5 * self.is_since_1_1, holder=f"worker {self.randrange(9)}")
        return "POST", "/claim", {"max": self.randint(1, 40), "leaseMs": self.span_ms(), **holder}

    def use_leases(self, given):
        recent = range(given)[-120:]
        route, options = self.choice(
            [
                ("/ack", {}),
                ("/extend", {"leaseMs": self.span_ms()}),
                ("/retry", {"delayMs": self.span_ms(), **self.maybe(0.5, error="busy")}),
                ("/retry", {"dead": True}),
                ("/retry", {"release": True}),
            ]
        )
        return "POST", route, {"leases": self.sample(recent, min(len(recent), 15)), **options}

    def delete(self, _):
        return "DELETE", f"/items?prefix=a/{self.randrange(10, 70)}", None

    def redrive(self, _):
        return "POST", "/redrive", {"keys": self.sample(KEYS, 100)}

    def request(self, leases_given):
        kinds = [self.put, self.claim, self.use_leases, self.delete, self.redrive]
        return self.choices(kinds, [6, 4, 6, 2, 1])[0](leases_given)


def assert_same(old, new, what):
    """Replies may have gained fields."""
    if isinstance(old, dict):
        for name in old.keys() - MAY_DIFFER:
            assert_same(old[name], new.get(name), f"{what}: {old.get('key', '')} {name}")
    elif isinstance(old, list):
        assert len(old) == len(new), what
        for pair in zip(old, new):
            assert_same(*pair, what)
    else:
        assert new == old, what


def play(dice, clock, old, *others):
    for number in range(OPERATIONS):
        clock.shift(dice.choice([0, 0, 1, 300]))
        request = dice.request(len(old.leases))
        answer = old.call(*request)
        for host in others:
            assert_same(answer, host.call(*request), f"request {number}, {request[1]}")


def assert_look_the_same(old, new):
    assert_same(old.items(), new.items(), "the items")
    assert_same(old.call("GET", ""), new.call("GET", ""), "the counts")


def tags(host, but):
    return {item["key"]: item["tag"] for item in host.items() if item["key"] not in but}


@pytest.mark.parametrize("seed", range(6))
def test_a_converted_queue_lists_and_delivers_the_same(release, seed, running, private_stack):
    clock, dice = Clock(), Dice(seed, release)

    def stack(**options):  # Only Redis is on the test's clock, which a release cannot be.
        return private_stack("--max-attempts", 3, redis=running(Redis(clock=clock)), **options)

    old = Host(stack(program=release.program, allow_loss=False))
    if dice.is_since_1_1:
        old.call("PATCH", "/settings", {"keepBackoff": seed % 2 == 1})
    play(dice, clock, old)
    assert {item["state"] for item in old.items()} == {"ready", "delayed", "leased", "dead"}

    new = Host(stack(), old.leases)
    snapshot.restore(new.redis, snapshot.take(old.redis), clock.now_ms)
    if dice.is_since_1_1:
        # This build writes down that a lease has expired, which changes the item's tag.
        expired = old.redis.client.zrangebyscore("kanbo:queue-jobs-leased", 0, clock.now_ms * 1000)
        assert tags(new, but=expired) == tags(old, but=expired)
    assert_look_the_same(old, new)

    play(dice, clock, old, new)
    assert_look_the_same(old, new)
    clock.shift(3 * HOUR)
    assert_same(old.take_all(), new.take_all(), "the last deliveries")
    assert_look_the_same(old, new)
