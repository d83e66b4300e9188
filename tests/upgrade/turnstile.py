"""Lets a conversion go on one step at a time."""

import threading

import redis

from harness import PATIENCE, Redis, Relay, wait_until


class Turnstile(Relay):
    """While it is shut, it holds back Redis's replies after each write to one queue's `meta`.
    Each step of a conversion makes one, and a host sends the next only when it has the reply."""

    def __init__(self, server: Redis, queue: str) -> None:
        super().__init__(server.port)
        self._client, self._meta = server.client, f"kanbo:queue-{queue}-meta"
        self._turned = threading.Condition()
        self._allowed = None
        self._is_holding = False

    def _is_passable(self) -> bool:
        try:
            return self._allowed is None or self._client.hgetall(self._meta) == self._allowed
        except redis.ConnectionError:  # The test has killed Redis.
            return True

    def rewrite(self, reply: bytes) -> bytes:
        with self._turned:
            while not self._is_passable():
                self._is_holding = True
                self._turned.wait(PATIENCE)
        return reply

    def _allow(self, meta: dict | None) -> None:
        with self._turned:
            self._allowed, self._is_holding = meta, False
            self._turned.notify_all()

    def open(self) -> None:
        self._allow(None)

    def shut(self) -> None:
        """Lets pass the replies to what Redis has done so far, and no more."""
        self._allow(self._client.hgetall(self._meta))

    def wait_for_step(self) -> bool:
        """Returns, once Redis has run another step, whether the conversion is unfinished."""
        wait_until(lambda: self._is_holding, "a step of the conversion")
        return self._client.hexists(self._meta, "chore")

    def step(self) -> bool:
        self.shut()
        return self.wait_for_step()

    def stop(self) -> None:
        self.open()
        super().stop()
