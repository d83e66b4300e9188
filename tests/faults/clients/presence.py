"""Clients that set state keys which expire, and watch them go."""

import time

from ..history import OK, Presence
from .client import Client
from .readers import Poller

TTL_MS = 1000


class Visitor(Client):
    """Sets a new key, or renews a recent one, which may just have expired."""

    slowness = 2

    def __init__(self, scene, board):
        super().__init__(scene)
        self.board = board
        self.recent = []

    def step(self):
        if not self.recent or self.random.random() < 0.7:
            key = f"visitor{next(self.serials)}"
            self.recent = [*self.recent[-20:], {"key": key, "value": [key, 0, time.monotonic()]}]
            entry = self.recent[-1]
        else:
            entry = self.random.choice(self.recent)
        answer = self.call("POST", f"/boards/{self.board}/state", entry | {"ttlMs": TTL_MS})
        facts = entry["key"], TTL_MS / 1000, answer.outcome
        self.record(Presence(self.board, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.made_progress(answer.start)


class PresenceReader(Poller):
    """Knows which keys are `present`, by the events alone."""

    def __init__(self, scene, board):
        super().__init__(scene, [board], held=True, rewinds=True)
        self.present = set()

    def receive(self, start, end, position, events=(), reason=None, **options):
        super().receive(start, end, position, events, reason, **options)
        if reason:
            self.present = set()
        for data in (event["data"] for event in events):
            (self.present.add if data["value"] else self.present.discard)(data["key"])
