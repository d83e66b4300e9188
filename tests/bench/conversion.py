"""Converting a queue of a million items that release 1.1 stored."""

import time
from argparse import Namespace
from collections.abc import Callable

from .connection import Connection, require
from .gauges import longest_script, used_memory
from .queues import BATCH, claim, fill, item
from .results import Results
from .servers import LastRelease, Shipped, fresh_name

MOST_REQUESTS = 5
REPLY_SECONDS = 60


def convert(http: Connection, queue: str) -> None:
    """A request that has waited 50 s for the conversion gets 503, and the next goes on with it."""
    http.socket.settimeout(REPLY_SECONDS)
    replies = (
        http.request("GET", f"/queues/{queue}", statuses=(200, 503)) for _ in range(MOST_REQUESTS)
    )
    require(any(b"overloaded" not in reply for reply in replies), "the conversion did not end")


def conversion(results: Results, start: Callable, options: Namespace) -> None:
    """converting a million items that release 1.1 stored; needs git history"""
    if not LastRelease.can_be_built():
        return
    tidings = start(Shipped())
    redis, queue, size = tidings.redis, fresh_name(), options.scaled(1000000)
    with LastRelease(redis) as old, old.connect() as http:
        fill(http, queue, map(item, range(size)))
    before = used_memory(redis)
    with tidings.connect() as http:
        with longest_script(results, redis, "converting a queue of release 1.1"):
            started = time.perf_counter()
            convert(http, queue)
            seconds = time.perf_counter() - started
        redis.client.slowlog_reset()
        growth = used_memory(redis) / before
        require(http.get(f"/queues/{queue}")["ready"] == size, "the conversion lost items")
        first = [each["key"] for each in claim(http, queue)]
        require(first == [item(n)["key"] for n in range(BATCH)], "the conversion lost the order")
    results.cell("conversion", f"{size:,} items", "takes", seconds, "s")
    results.cell("conversion", f"{size:,} items", "Redis's memory, after ÷ before", growth, "×")
