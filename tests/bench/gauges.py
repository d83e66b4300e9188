"""What a stretch of work costs Redis."""

import contextlib
from collections.abc import Iterator

from harness import Redis

from .results import Results

LOGGED_FROM_US = 300


def cpu_seconds(redis: Redis) -> float:
    used = redis.client.info("cpu")
    return used["used_cpu_user"] + used["used_cpu_sys"]


def script_us(redis: Redis) -> int:
    return redis.client.info("commandstats")["cmdstat_evalsha"]["usec"]


def used_memory(redis: Redis) -> int:
    return redis.client.info("memory")["used_memory"]


@contextlib.contextmanager
def memory_an_item(results: Results, redis: Redis, kind: str, count: int) -> Iterator[None]:
    before = used_memory(redis)
    yield
    redis.client.slowlog_reset()  # It holds copies of the calls.
    results.cell("memory", kind, "an item", (used_memory(redis) - before) / count, "bytes")


@contextlib.contextmanager
def longest_script(results: Results, redis: Redis, during: str) -> Iterator[None]:
    redis.client.config_set("slowlog-log-slower-than", LOGGED_FROM_US)
    redis.client.config_set("slowlog-max-len", 100000)
    redis.client.slowlog_reset()
    yield
    durations = [entry["duration"] for entry in redis.client.slowlog_get(-1)]
    longest = max(durations, default=LOGGED_FROM_US) / 1000
    results.cell("longest", during, "longest script", longest, "ms")
