"""What happens at ten times the boards, events, connections and input; what a token costs."""

import resource
import time
from functools import partial

from .connection import compact
from .load import CONNECTIONS, Load, run_appends, run_polls
from .queues import item
from .results import in_turn
from .servers import Shipped, event, fresh_name

MEMORY_CAP = 40 * 2**20


def run_spread_polls(tidings, seconds, boards):
    names = [fresh_name() for _ in range(boards)]
    with tidings.connect() as http:
        for name in names:
            http.request("POST", tidings.append_path(name), event())
    return Load(tidings, [tidings.poll_path(name, 0) for name in names]).run(seconds)


def run_deep_polls(tidings, seconds, events):
    """Each poll starts at another place in one board."""
    board = fresh_name()
    with tidings.connect() as http:
        for _ in range(events // 100):
            http.request("POST", tidings.append_path(board), event() * 100)
    paths = [f"{tidings.poll_path(board, seq)}&limit=1" for seq in range(events)]
    return Load(tidings, paths).run(seconds)


def growth(results, start, options):
    """ten times the boards, the events a board and the connections"""
    tidings, seconds, size = start(Shipped()), max(1, options.seconds * 2 // 3), 1000
    size = max(100, options.scaled(size))
    for work, run, what, usual in (
        ("polls, no read shared", run_spread_polls, "boards", size),
        ("appends", run_appends, "boards", size),
        ("polls from all over one board", run_deep_polls, "events", size),
        ("polls", run_polls, "connections", CONNECTIONS),
        ("appends", run_appends, "connections", CONNECTIONS),
    ):
        sizes = {"smaller": usual, "larger": usual * 10}
        contenders = {
            name: partial(run, tidings, seconds, **{what: n}) for name, n in sizes.items()
        }
        runs = in_turn(options.rounds, contenders)
        cell = partial(results.cell, "growth", f"{work}: {usual:,} and {usual * 10:,} {what}")
        for name in sizes:
            cell(name, runs[name]["rate"], "/s")
        cell("ratio", runs["larger"]["rate"] / runs["smaller"]["rate"], "×")
        cell("99th percentile, larger", runs["larger"]["p99"], "ms")
        results.costs.setdefault("spread poll", runs["larger"])


def tokens(results, start, options):
    """polls with a token to check, and without"""
    servers = {"open": start(Shipped()), "with a token": start(Shipped(with_tokens=True))}
    seconds = max(1, options.seconds * 2 // 3)
    runs = in_turn(options.rounds, {k: partial(run_polls, v, seconds) for k, v in servers.items()})
    results.option("a token: poll", runs["open"], runs["with a token"])


def append(body, status=201):
    return "POST", "/boards/{name}/events", body, status


def in_object(value):
    return b'{"value":%s}' % value


# Each makes a request from a size of 1 or 10; ten is close to the limit that it falls under.
INPUTS = {
    "batch of 100 events": lambda n: append(event() * 100 * n),
    "body of 400 KB": lambda n: append(in_object(b'"%s"' % (b"x" * 4000)) * 100 * n),
    "string of 25 KB of escapes": lambda n: append(in_object(b'"%s"' % (b'\\\\\\"' * 6250 * n))),
    "object of 2,000 members": lambda n: append(compact({str(k): 0 for k in range(2000 * n)})),
    "400 KB of white space": lambda n: append(b"{%s}" % (b" \r\n\t" * 100000 * n)),
    "400 KB that ends in an error": lambda n: append(b'{"a":[%s' % (b"1,\n" * 133000 * n), 400),
    "state of 100 keys": lambda n: (
        "POST",
        "/boards/{name}/state",
        compact([item(k) for k in range(100 * n)]),
        201,
    ),
    "put of 100 items": lambda n: (
        "POST",
        "/queues/{name}/items",
        compact([item(k) for k in range(100 * n)]),
        200,
    ),
    "key of 400 escaped bytes": lambda n: (
        "PUT",
        "/queues/{name}/item?key=" + "%20" * 400 * n,
        b"1",
        200,
    ),
    "poll of 6 boards": lambda n: (
        "GET",
        "/events?boards=" + ",".join(f"{{name}}-{k}" for k in range(6 * n)),
        b"",
        200,
    ),
}

PAST_LIMITS = {
    "4 MB of open brackets": append(b'{"a":' + b"[" * 4000000, 400),
    "4 MB of empty objects": append(b"{}" * 2000000, 413),
    "a number of 4 MB": append(in_object(b"9" * 4000000), 413),
    "an event of 4 MB": append(in_object(b'"%s"' % (b"x" * 4000000)), 413),
}


def run_request(http, method, path, body, status):
    path = path.replace("{name}", fresh_name())
    started = time.perf_counter()
    http.request(method, path, body, statuses=[status])
    return {"rate": 1 / (time.perf_counter() - started)}


def large_input(results, start, options):
    """requests of ten times the size, and requests past a limit, under a memory cap"""
    tidings = start(Shipped())
    for worker in tidings.workers():
        worker.rlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    with tidings.connect() as http:
        for work, request in INPUTS.items():
            sizes = {"as named": request(1), "ten times that": request(10)}
            calls = {name: partial(run_request, http, *each) for name, each in sizes.items()}
            costs = {k: 1000 / run["rate"] for k, run in in_turn(5 * options.rounds, calls).items()}
            for name, cost in costs.items():
                results.cell("input", work, name, cost, "ms")
            ratio = costs["ten times that"] / costs["as named"]
            results.cell("input", work, "ratio", ratio, "×")

        calls = {work: partial(run_request, http, *each) for work, each in PAST_LIMITS.items()}
        for work, run in in_turn(options.rounds, calls).items():
            results.cell("refusals", work, "refused in", 1000 / run["rate"], "ms")
