"""What all clients share: a thread, kept-alive connections, and the reading of an answer."""

import contextlib
import itertools
import math
import os
import random
import socket
import threading
import time
import traceback
from collections import Counter
from typing import NamedTuple

import jwt

from harness import strict_json
from harness.client import encode_body, with_query

from ..history import OK, REFUSED, UNKNOWN, Failure, Full, Surprise, Unrest
from .connection import Connection

LONGEST_WAIT_MS = 55000  # longer than the judge's patience, so that a missed wake-up shows
BACK_OFF = 0.03  # far less than pleaseWait asks, so that requests meet every phase of a fault

TIMEOUT = LONGEST_WAIT_MS / 1000 + 15
NICENESS = 5  # on a busy machine the clients wait for a core, and the servers do not
SLOW = 0.3  # a request or a rest that overruns by so many seconds shows a busy machine

NOT_DONE = {(503, "unavailable"), (503, "overloaded"), (507, "full")}

SECRET = "the fault checker's own secret, which guards nothing"
A_DAY = 86400


def bearer(scope, **claims):
    claims |= {"scope": scope, "iat": time.time(), "exp": int(time.time()) + A_DAY}
    return {"Authorization": f"Bearer {jwt.encode(claims, SECRET)}"}


class Scene:
    """What the clients of one round have in common. `hosts` are the web servers' addresses."""

    def __init__(self, seed, hosts, pause):
        self.seed = seed
        self.hosts = hosts
        self.pause = pause
        self.records = []
        self.clients = []
        self.settling = threading.Event()
        self.progress = {}  # for each duty, when the newest piece of work that it finished began
        self.start = time.monotonic()
        self.wall_offset = time.time() - time.monotonic()

    def moment(self, wall_ms):
        """On the history's clock."""
        return wall_ms / 1000 - self.wall_offset

    def tick_of(self, item):
        return self.moment(item["tickAt"]) if "tickAt" in item else None


class Answer(NamedTuple):
    start: float
    end: float
    outcome: str
    status: int = None
    json: dict = {}
    headers: dict = {}


class Client(threading.Thread):
    """Repeats step() until it is stopped. One with a `nap` now and then rests that long.

    After a fault, the rig waits until each `duty` has made progress; None is no duty.

    Setting `mishap` to "cut" or "silence" breaks the connection of its next request.
    """

    slowness = 1  # how many times longer than others it rests between steps
    wait_ms = 0  # how long its requests may be held

    def __init__(self, scene, nap=0):
        super().__init__(name=f"{type(self).__name__}{len(scene.clients)}", daemon=True)
        scene.clients.append(self)
        self.scene = scene
        self.nap = nap
        self.duty = None if nap else self.name
        self.random = random.Random(f"{scene.seed} {self.name}")
        self.login = bearer("admin")  # it has no `sub`, so no revocation concerns it
        self.record = scene.records.append
        self.serials = itertools.count(1)
        self.tally = Counter()
        self.failures = []  # the cause of each
        self.stopping = threading.Event()
        self.mishap = None
        self.asked_at = math.inf  # when the request that it is waiting for began
        self._roused = threading.Event()
        self._eager_steps = 0
        self._connections = {}
        self._sockets = set()

    def run(self):
        os.setpriority(os.PRIO_PROCESS, self.native_id, os.nice(0) + NICENESS)
        try:
            while self.rests():
                self.step()
                if self.nap and self.random.random() < 0.05:
                    self.scene.settling.wait(self.random.uniform(0, self.nap))
        except Exception:
            self.record(Surprise(f"{self.name} failed: {traceback.format_exc()[-380:]}"))

    def rests(self):
        """False when it is time to stop."""
        if not self._eager_steps:
            seconds = self.random.uniform(0, 2 * self.scene.pause * self.slowness)
            due = time.monotonic() + seconds
            self._roused.wait(seconds)
            self._note_if_slow(due)
        self._roused.clear()
        self._eager_steps = max(self._eager_steps - 1, 0)
        return not self.stopping.is_set()

    def _note_if_slow(self, since):
        if time.monotonic() - since > SLOW:
            self.record(Unrest(since, time.monotonic()))

    def rouse(self, steps):
        """Has it take so many steps without a rest, starting now."""
        self._eager_steps = steps
        self._roused.set()

    def finish(self, interrupt=False):
        """Ends the thread: after its request, or in the middle of it."""
        self.stopping.set()
        while self.is_alive():
            self._roused.set()
            if interrupt:
                self.cut()
            self.join(0.01)
        for sock in self._sockets:
            sock.close()

    def cut(self):
        for sock in list(self._sockets):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def made_progress(self, since):
        self.scene.progress[self.duty] = max(since, self.scene.progress.get(self.duty, 0))

    def count_failure(self, start, cause):
        if not self.stopping.is_set():
            self.tally["requests failed"] += 1
            self.failures.append(cause.partition(":")[0])
            self.record(Failure(self.name, start, time.monotonic(), cause))

    def own(self, connection):
        """So that cut() and finish() reach it."""
        self._sockets = {sock for sock in self._sockets if sock.fileno() >= 0} | {connection.sock}
        return connection

    def suffers_mishap(self, connection):
        """A silenced connection stays open and is never read, as if the network had gone."""
        mishap, self.mishap = self.mishap, None
        if mishap == "cut":
            connection.sock.shutdown(socket.SHUT_RDWR)
            connection.close()
        return mishap is not None

    def call(self, method, path, body=None, headers=None, refusals=(), **query):
        """Sends one request to either host. `refusals` are statuses that need no fault."""
        start, url = time.monotonic(), with_query(path, query)
        self.asked_at = start
        reply = self._exchange(method, url, encode_body(body) or b"", self.login | (headers or {}))
        if not self.wait_ms:
            self._note_if_slow(start + (query.get("waitMs") or 0) / 1000)
        if reply in (REFUSED, UNKNOWN):
            answer = Answer(start, time.monotonic(), reply)
        else:
            status, reply_headers, text = reply
            is_plain = reply_headers.get("content-type", "").startswith("text/plain")
            json = {"text": text.decode()} if is_plain else strict_json(text) if text else {}
            outcome = REFUSED if status in refusals else self.outcome_of(status, json, method, url)
            answer = Answer(start, time.monotonic(), outcome, status, json, reply_headers)
        self._count(answer, is_expected=answer.outcome == OK or answer.status in refusals)
        self.asked_at = math.inf
        return answer

    def call_until_answered(self, attempt):
        """Repeats attempt() while a fault keeps it from an answer, and returns its last Answer."""
        while (answer := attempt()).status in (None, 503, 507) and not self.stopping.is_set():
            pass
        return answer

    def _count(self, answer, is_expected):
        if answer.json.get("code") == "full":
            self.record(Full(answer.start, answer.end))
        if is_expected:
            self.tally["requests answered"] += 1
        else:
            cause = answer.json.get("code", "no_answer")
            self.count_failure(answer.start, f"{cause}: {answer.json.get('detail', '')}")
            self.stopping.wait(self.random.uniform(BACK_OFF, BACK_OFF + self.scene.pause))

    def _connection_to(self, host):
        if kept := self._connections.pop(host, None):
            if kept.is_reusable():
                return kept
            kept.close()
        return self.own(Connection(host, TIMEOUT))

    def _exchange(self, method, url, body, headers):
        """The reply, or else the outcome."""
        host = self.random.choice(self.scene.hosts)
        try:
            connection = self._connection_to(host)
        except OSError:
            return REFUSED
        try:
            connection.send(method, url, body, headers)
            if self.suffers_mishap(connection):
                return UNKNOWN
            reply = connection.receive()
        except OSError:
            connection.close()
            return UNKNOWN
        self._connections[host] = connection
        return reply

    def outcome_of(self, status, json, method, url):
        if status in (200, 201, 204):
            return OK
        if (status, json.get("code")) in NOT_DONE:
            return REFUSED
        if (status, json.get("code")) != (503, "outcome_unknown") or method == "GET":
            self.record(Surprise(f"{method} {url}: {status} {json}"))
        return UNKNOWN
