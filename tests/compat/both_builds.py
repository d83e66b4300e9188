"""A plugin for a release's own tests, and so written against that release's harness.

It puts a host of the program in OTHER_PROGRAM beside their shared stack, on the same Redis, and
sends each request to one of the two by a seeded choice.
"""

import os
import random

import pytest

from harness import Client, Stack

# A test may compare one host's reply with the other's, which lacks these.
GAINED_FIELDS = ("tag", "leasedForMs", "oldestLeaseMs", "paused", "finite", "closed")


class EitherHost(Client):
    def __init__(self, hosts):
        super().__init__(hosts[0].url)
        self.hosts, self.choices = hosts, random.Random(1)

    def connect(self):
        return self.choices.choice(self.hosts).connect()

    def request(self, *arguments, **options):
        reply = super().request(*arguments, **options)
        for each in [reply.json, *reply.json.get("items", [])] if reply.json else []:
            for field in GAINED_FIELDS:
                each.pop(field, None)
        return reply

    def metric(self, name, **labels):
        return sum(host.metric(name, **labels) for host in self.hosts)


def host_beside(stack):
    other = Stack(redis=stack.redis, url=stack.redis_url)
    other.tidings.flags = stack.tidings.flags
    arguments = other.tidings.command()[1:]
    other.tidings.command = lambda: [os.environ["OTHER_PROGRAM"], *arguments]
    return other


@pytest.fixture(scope="session", autouse=True)
def both_builds(shared_stack):
    with host_beside(shared_stack) as other:
        shared_stack.api = EitherHost([shared_stack.api, other.api])
        yield
        assert other.api.metric("tidings_redis_calls_total"), "the other host was never used"
