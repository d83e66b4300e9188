"""A million delays that end at the same moment."""

import time
from argparse import Namespace
from collections.abc import Callable

from .connection import Connection, require
from .gauges import longest_script, memory_an_item
from .queues import BATCH, ack, claim, fill, item
from .results import Results
from .servers import Shipped, fresh_name

HOUR_MS = 3_600_000
CLAIMS = 50
GROUPS = 1000


def require_counts(http: Connection, queue: str, **expected: int) -> None:
    counts, by_group, url = http.get(f"/queues/{queue}"), [], f"/queues/{queue}/groups"
    while url:
        page = http.get(url)
        by_group, url = by_group + page["groups"], page["next"]
    for state in ("ready", "delayed", "leased", "dead"):
        found = {counts[state], sum(group[state] for group in by_group)}
        require(found == {expected.get(state, 0)}, f"the counts of {state} items were {found}")


def work(http: Connection, queue: str, size: int) -> None:
    for ready in range(size, 0, -BATCH)[:CLAIMS]:
        require_counts(http, queue, ready=ready)
        claimed = claim(http, queue)
        require_counts(http, queue, ready=ready - BATCH, leased=BATCH)
        ack(http, queue, claimed)


def delays(results: Results, start: Callable, options: Namespace) -> None:
    """a million delays that end together, without groups and with"""
    tidings = start(Shipped())
    redis, size = tidings.redis, options.scaled(1000000)
    kinds = {
        "": lambda _: {},
        f", in {GROUPS:,} groups": lambda number: {"group": f"tenant-{number * GROUPS // size}"},
    }
    for kind, fields in kinds.items():
        queue, run_at = fresh_name(), time.time_ns() // 10**6 + HOUR_MS
        with tidings.connect() as http:
            with memory_an_item(results, redis, f"delayed{kind}", size):
                fill(http, queue, ({**item(n), **fields(n), "runAt": run_at} for n in range(size)))
            require_counts(http, queue, delayed=size)
            with longest_script(results, redis, f"counting and working as all delays end{kind}"):
                # The queue adds this to Redis's clock, so the hour passes at once.
                redis.client.hincrby(f"kanbo:queue-{queue}-meta", "skew", HOUR_MS * 1000)
                work(http, queue, size)
