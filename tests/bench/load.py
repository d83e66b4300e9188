"""One run of wrk against one contender, with its answers checked."""

import itertools
import json
import os
import subprocess
from dataclasses import dataclass

from harness import PATIENCE, scratch_dir

from .connection import require
from .results import spent
from .servers import FILLER, event, fresh_name
from .tools import HERE

CONNECTIONS = 64
THREADS = max(2, os.cpu_count() // 2)
FILES = scratch_dir()


@dataclass
class Load:
    """Requests for `paths` in turn. Each reply must hold the text `wanted`, `times` times.

    `tokens` has one for each path, to send in place of the server's own.
    """

    server: object
    paths: list
    body: bytes = b""
    wanted: str = FILLER
    times: int = 1
    connections: int = CONNECTIONS
    has_keys: bool = False
    tokens: list = ()
    threads: int = THREADS

    def _wrk(self, seconds, *check):
        lines = (f"{p} {t or ''}" for p, t in itertools.zip_longest(self.paths, self.tokens))
        (FILES / "paths").write_text("\n".join(lines))
        (FILES / "body").write_bytes(self.body)
        command = ["wrk", "-t", self.threads, "-c", self.connections, "-d", seconds]
        command += ["--timeout", 10]
        command += [word for header in self.server.headers for word in ("-H", header)]
        command += ["-H", f"Idempotency-Key: {fresh_name()}"] if self.has_keys else []
        command += ["-s", HERE / "wrk.lua", f"http://127.0.0.1:{self.server.port}", "--"]
        command += [FILES / "paths", FILES / "body", *check]
        run = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        require(not run.returncode, f"{self.server.name}: {run.stdout[-500:]}{run.stderr}")
        return json.loads(run.stdout.splitlines()[-1])

    def check(self):
        """Also warms the server up. Returns the size of a right reply."""
        summary = self._wrk(PATIENCE, self.wanted, self.times)
        require("reply_bytes" in summary, f"{self.server.name} hardly answers: {summary}")
        return summary["reply_bytes"]

    def measure(self, seconds, reply_bytes):
        before = self._cpu_seconds()
        summary = self._wrk(seconds)
        cpu, requests = spent(before, self._cpu_seconds()), summary["requests"]
        require(requests and not summary["failures"], f"{self.server.name} failed: {summary}")
        # An empty page or an order to reload is a 200 too, but a much shorter one.
        size = summary["bytes"] / requests
        is_right_size = abs(size - reply_bytes) < 24 + reply_bytes / 100
        require(is_right_size, f"{self.server.name} sent {size} bytes a reply, not {reply_bytes}")
        rate = requests / summary["us"] * 1e6
        return {
            "requests": requests,
            "request rate": rate,
            "rate": rate,
            "p99": summary["p99_us"] / 1000,
            **{role: used / requests * 1e6 for role, used in cpu.items()},
        }

    def run(self, seconds):
        return self.measure(seconds, self.check())

    def flood(self, seconds):
        """Returns the requests a second, most of which are meant to be refused."""
        summary = self._wrk(seconds)
        return summary["requests"] / summary["us"] * 1e6

    def _cpu_seconds(self):
        ours = os.times()
        return {**self.server.cpu_seconds(), "wrk": ours.children_user + ours.children_system}


def board_behind(server, count):
    """A new board, and a cursor that has `count` events after it."""
    board = fresh_name()
    with server.connect() as http:
        cursor = server.open_board(http, board)
        for number in range(count):
            http.request("POST", server.append_path(board), event(number))
    return board, cursor


def run_polls(server, seconds, **options):
    return Load(server, [server.poll_path(*board_behind(server, 1))], **options).run(seconds)


def run_appends(server, seconds, batch=1, boards=1, **options):
    """The rate is in events. Redis must have been given as many as were acknowledged."""
    names = [fresh_name() for _ in range(boards)]
    wanted = f'"count":{batch},' if server.name == "Tidings" else "last message id"
    paths = [server.append_path(name) for name in names]
    load = Load(server, paths, b"\n".join(map(event, range(batch))), wanted, **options)
    reply_bytes = load.check()
    before = server.stored(names)
    run = load.measure(seconds, reply_bytes)
    unanswered = (server.stored(names) - before) / batch - run["requests"]
    # Each of the two runs of wrk may end with one request under way on each connection.
    require(0 <= unanswered <= 2 * load.connections, f"{server.name}'s count is {unanswered} off")
    return {**run, "rate": run["rate"] * batch}
