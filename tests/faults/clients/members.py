"""Clients whose tokens are revoked, and the one that revokes them."""

import time

from ..check.revocations import GRACE
from ..history import OK, REVOCATIONS, Revocation, TokenUse
from .client import Client, bearer
from .readers import Poller, Streamer, origin_of
from .writers import Writer

TRIES = 4  # as many as there are workers


def record_use(client, sub, answer):
    if answer.outcome == OK or answer.status == 401:
        result = "served" if answer.outcome == OK else "revoked"
        client.record(TokenUse(REVOCATIONS, answer.start, answer.end, sub, result))


class Revoker(Writer):
    """Revokes one member after another. It appends to their board only when a revocation has had
    its second, so that any poll which outlived it is still held then. It then tries the token
    itself, since a worker that is cut off from Redis soon has the other clients waiting."""

    slowness = 4

    def __init__(self, scene, board):
        super().__init__(scene, board, keyed=True)
        self.duty = None  # its second would add to the time of each recovery
        self.members = []
        self.admit()

    def admit(self):
        sub = f"{self.scene.seed}-{len(self.members)}"
        self.members.append((sub, bearer("member:whole-members-*", sub=sub)))

    def step(self):
        self.call_until_answered(self.revoke)
        self.admit()
        self.stopping.wait(GRACE)
        super().step()
        for _ in range(TRIES):
            self.try_token(*self.members[-2])

    def try_token(self, sub, login):
        path = f"/boards/{self.board}/events"
        answer = self.call("GET", path, headers=login, refusals=(401,), from_="now")
        record_use(self, sub, answer)

    def revoke(self):
        sub, _ = self.members[-1]
        answer = self.call("POST", "/revocations", {"sub": sub})
        self.record(Revocation(REVOCATIONS, answer.start, answer.end, sub, answer.outcome))
        return answer


class Member(Client):
    """Records what becomes of each request that it makes as `sub`."""

    def __init__(self, scene, revoker, *arguments, **options):
        super().__init__(scene, *arguments, **options)
        self.revoker = revoker
        self.duty = self.sub = None

    def note(self, start, result):
        self.record(TokenUse(REVOCATIONS, start, time.monotonic(), self.sub, result))

    def call(self, method, path, body=None, **query):
        answer = super().call(method, path, body, refusals=(401,), **query)
        record_use(self, self.sub, answer)
        return answer


class Prober(Member):
    """Reads and writes with any token that there has been, but mostly with the latest two."""

    def step(self):
        members = self.revoker.members
        self.sub, self.login = self.random.choice(self.random.choice((members, members[-2:])))
        if self.random.random() < 0.2:  # which keeps it within a member's limits
            self.call("POST", f"/boards/{self.revoker.board}-aside/events", {})
        else:
            self.call("GET", f"/boards/{self.revoker.board}/events", from_="now")


class Follower(Member):
    """Follows the board, and takes the newest token for each request. It must miss nothing."""

    def step(self):
        self.sub, self.login = self.revoker.members[-1]
        super().step()

    def receive(self, start, end, position, events=(), *arguments, **options):
        for event in events:
            self.note(origin_of(event)[2], "event")
        super().receive(start, end, position, events, *arguments, **options)


class PollingMember(Follower, Poller):
    def __init__(self, scene, revoker):
        super().__init__(scene, revoker, [revoker.board], held=True, rewinds=True)


class StreamingMember(Follower, Streamer):
    def __init__(self, scene, revoker):
        super().__init__(scene, revoker, [revoker.board])

    def follow(self, start, connection, response):
        if response.status == 401:
            self.note(start, "revoked")
            return connection.close()
        super().follow(start, connection, response)

    def receive(self, start, *arguments, **options):
        """A 200 alone says nothing: a stream that is turned away gets one too."""
        self.note(start, "served")
        super().receive(start, *arguments, **options)
