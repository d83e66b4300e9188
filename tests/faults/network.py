"""The relays before Redis, in a process of their own.

Among the clients' threads they would wait for Python's lock, on a busy machine for so long that
Tidings would take Redis for dead.
"""

import json
import os
import subprocess
import sys

from harness import ROOT, Process, Relay, scratch_dir

TLS_HANDSHAKE = b"\x16\x03"


class Network(Process):
    """`routes` has a pair for each relay: its own port, and its target's."""

    def __init__(self, routes):
        self.routes = routes
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
        super().__init__(scratch_dir() / "network.log", environment)

    def command(self):
        return [sys.executable, "-m", __name__, json.dumps(self.routes)]

    def start(self):
        return super().start(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def is_ready(self):
        return self.links() is not None

    def links(self):
        """Numbers for the connections that Tidings has, good until this is next called."""
        return self._ask("list")

    def cut(self, links):
        self._ask("cut", links)

    def silence(self, links):
        self._ask("silence", links)

    def drop_replies(self, links):
        self._ask("drop_replies", links)

    def cut_everything(self):
        self._ask("cut_everything")

    def _ask(self, order, links=()):
        print(json.dumps([order, links]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the relays have ended:\n{self.log()}"
        return json.loads(answer)


def is_from_tidings(link):
    if link.sent.startswith(TLS_HANDSHAKE):
        return b"localhost" in link.sent  # Redis's own peers ask for no host name
    is_in_use = b"EVAL" in link.sent or b"SUBSCRIBE" in link.sent
    return is_in_use and b"__sentinel__" not in link.sent


def serve(routes):
    relays, listed = [], []
    for port, target_port in routes:
        relay = Relay(target_port)
        relay.port = port
        relays.append(relay.start())
    for line in sys.stdin:
        order, numbers = json.loads(line)
        if order == "list":
            listed = [link for r in relays for link in list(r.links) if is_from_tidings(link)]
        elif order == "cut_everything":
            for relay in relays:
                relay.cut()
        elif order == "drop_replies":
            for number in numbers:
                listed[number].drops_replies = True
        else:
            for number in numbers:
                getattr(listed[number], order)()
        print(json.dumps(list(range(len(listed)))), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
