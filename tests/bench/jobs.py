"""What schedules, collected values and expiry cost."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from harness import Redis

from .connection import Connection, compact, require
from .gauges import cpu_seconds, longest_script, memory_an_item, script_us
from .queues import BATCH, ack, claim, fill, item, put
from .results import Results
from .servers import Shipped, fresh_name

HOUR_MS = 3_600_000
IDLE_SECONDS, CALLS, LARGE_BYTES = 10, 300, 200_000
ZONES = ["Europe/Helsinki", "America/New_York", "Asia/Tokyo", "UTC"]

Cell = Callable[[str, float, str], None]


def idle_cpu(http: Connection, redis: Redis, queue: str, seconds: float) -> float:
    """Redis's CPU in µs a second, while a claim waits."""
    before = cpu_seconds(redis)
    reply = http.post(f"/queues/{queue}/claim", compact({"waitMs": seconds * 1000}))
    require(not reply["items"], "a schedule was delivered before its tick")
    return (cpu_seconds(redis) - before) / seconds * 1e6


def lateness_ms(http: Connection, queue: str) -> float:
    """Waits for the next tick of a schedule that has one every minute."""
    put(http, queue, compact({"key": "each minute", "cron": "* * * * *"}))
    while not (claimed := http.post(f"/queues/{queue}/claim", b'{"waitMs":20000}')["items"]):
        pass
    late_ms = time.time() * 1000 - claimed[0]["tickAt"]
    require(claimed[0]["key"] == "each minute" and late_ms >= 0, "a tick came early")
    ack(http, queue, claimed)
    http.request("DELETE", f"/queues/{queue}/item?key=each%20minute")
    return late_ms


def schedules(results: Results, cell: Cell, http: Connection, redis: Redis, size: int) -> str:
    """Returns a queue in which each of so many schedules has just run."""
    queue, month = fresh_name(), (time.gmtime().tm_mon + 5) % 12 + 1
    items = (
        {**item(n), "cron": f"{n % 60} {n % 23} 1 {month} *", "timeZone": ZONES[n % 4], "runAt": 0}
        for n in range(size)
    )
    with longest_script(results, redis, f"putting and working {size:,} schedules"):
        started = time.perf_counter()
        with memory_an_item(results, redis, "a schedule", size):
            fill(http, queue, items)
        cell("putting schedules, 1,000 a call", size / (time.perf_counter() - started), "/s")
        started = time.perf_counter()
        for _ in range(0, size, BATCH):
            ack(http, queue, claim(http, queue))
        cell("working their ticks, 100 a call", size / (time.perf_counter() - started), "/s")
    require(http.get(f"/queues/{queue}")["delayed"] == size, "a schedule did not wait again")
    return queue


def put_us(http: Connection, redis: Redis, first: dict, then: dict) -> float:
    """The median time in Redis of a put that follows another."""
    queue, costs = fresh_name(), []
    put(http, queue, compact({"key": "a", **first}))
    for _ in range(CALLS):
        before = script_us(redis)
        put(http, queue, compact({"key": "a", **then}), "replaced")
        costs.append(script_us(redis) - before)
    return statistics.median(costs)


def expiry(results: Results, http: Connection, redis: Redis, size: int) -> None:
    queue, moment = fresh_name(), time.time_ns() // 10**6 + HOUR_MS
    fill(http, queue, ({**item(n), "expiresAt": moment} for n in range(size)))
    with longest_script(results, redis, f"{size:,} items expiring together"):
        redis.client.hincrby(f"kanbo:queue-{queue}-meta", "skew", HOUR_MS * 1000)
        require(not claim(http, queue), "an expired item was delivered")
    require(http.get(f"/queues/{queue}")["dead"] == size, "an expired item did not die")


def jobs(results: Results, start: Callable, options: Namespace) -> None:
    """100,000 schedules, how late a tick comes, adding to an array, and expiry"""
    tidings = start(Shipped())
    redis, size = tidings.redis, options.scaled(100000)

    def cell(row: str, value: float, unit: str) -> None:
        results.cell("jobs", row, "measured", value, unit)

    with tidings.connect() as http:
        idle = partial(idle_cpu, http, redis, seconds=IDLE_SECONDS * options.scale)
        cell("Redis while a worker waits on an empty queue", idle(fresh_name()), "µs/s")
        queue = schedules(results, cell, http, redis, size)
        cell(f"Redis while a worker waits on {size:,} schedules", idle(queue), "µs/s")
        late = [lateness_ms(http, queue) for _ in range(options.scaled(options.rounds))]
        if late:
            cell("from a tick to that worker, at worst", max(late), "ms")
        small, large = {"value": "x" * 100}, {"value": "x" * LARGE_BYTES}
        adding = {**small, "collect": True}
        for row, first, then in (
            ("adding 100 bytes to a short array", adding, adding),
            ("adding 100 bytes to an array of 200 KB", {**large, "collect": True}, adding),
            ("rewriting a value of 200 KB", large, large),
        ):
            cell(f"Redis for {row}", put_us(http, redis, first, then), "µs")
        expiry(results, http, redis, size)
