"""A plugin for a release's own tests, and so written against that release's harness.

Some of them go on before their set-up has settled, and so fail now and then on any build. This
adds the waits that the same tests have in tests/api. It changes no check, and retries nothing.
"""

import inspect
import re
import runpy
from pathlib import Path

import pytest

from harness import Tidings, wait_until
from harness.topologies import Cluster

OUR_OUTAGES = Path(__file__).parents[1] / "api/outages.py"  # the release has one of that name too


@pytest.fixture(autouse=True)
def waiters_at_rest(request, monkeypatch):
    """Redis is broken only once no held request has a call under way."""
    is_free_to_break = "private_stack" in request.fixturenames
    if not (is_free_to_break and "Waiters(" in inspect.getsource(request.function)):
        return
    ours = runpy.run_path(OUR_OUTAGES)
    command, waiters = Tidings.command, request.module.Waiters

    def at_rest(stack, *names):
        held = waiters(stack, *names)
        wait_until(lambda: ours["holds_at_rest"](stack.tidings) == 3, "no call to be under way")
        return held

    monkeypatch.setattr(Tidings, "command", lambda self: [*command(self), *ours["TRACED"]])
    monkeypatch.setattr(request.module, "Waiters", at_rest)


@pytest.fixture(autouse=True)
def replicas_known_alive(monkeypatch):
    """A planned failover is asked for only once a restarted node can win its vote."""
    wait_until_known = Cluster.wait_until_replicas_are_known

    def wait_until_alive(self):
        def has_doubts(node):
            return re.search(r",fail\b|disconnected", self.tell(node, "nodes"))

        wait_until_known(self)
        wait_until(lambda: not any(map(has_doubts, self.nodes)), "all to know the replicas alive")

    monkeypatch.setattr(Cluster, "wait_until_replicas_are_known", wait_until_alive)
