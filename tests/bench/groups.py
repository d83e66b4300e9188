"""What a claim costs with many groups, and with a long backlog behind a group at its limit."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable

from harness import Redis

from .connection import Connection, compact, require
from .gauges import memory_an_item, script_us
from .queues import ack, claim, fill, item, put
from .results import Results
from .servers import Shipped, fresh_name

CLAIMS_A_ROUND = 200
FEW_GROUPS = 8  # with the two items of the group at its limit, that makes ten


class GroupedQueue:
    """Each group may have one lease. The group "full" has it, and one item waits behind that."""

    def __init__(self, http: Connection, redis: Redis) -> None:
        self.http, self.redis, self.name = http, redis, fresh_name()
        self.size, self.costs = 0, {"in Redis": [], "at the client": []}
        http.request("PATCH", f"/queues/{self.name}/settings", b'{"perGroup":{"maxLeased":1}}')
        self.add_backlog(2)
        http.post(f"/queues/{self.name}/claim", b'{"leaseMs":3600000}')
        self.add_groups(FEW_GROUPS)

    def _add(self, count: int, group_of: Callable[[int], str]) -> None:
        numbers = range(self.size, self.size + count)
        fill(self.http, self.name, ({**item(n), "group": group_of(n)} for n in numbers))
        self.size += count

    def add_backlog(self, count: int) -> None:
        self._add(count, lambda _: "full")

    def add_groups(self, count: int) -> None:
        self._add(count, lambda number: f"tenant-{number}")

    def cycle(self) -> None:
        """Times a claim of one item, which is then finished and put again."""
        before, started = script_us(self.redis), time.perf_counter()
        (claimed,) = claim(self.http, self.name, 1)
        self.costs["at the client"].append((time.perf_counter() - started) * 1e6)
        self.costs["in Redis"].append(script_us(self.redis) - before)
        require(claimed["group"] != "full", "a group went past its limit")
        ack(self.http, self.name, [claimed])
        put(self.http, self.name, compact({f: claimed[f] for f in ("key", "value", "group")}))


def groups(results: Results, start: Callable, options: Namespace) -> None:
    """a claim with ten items, 100,000 groups, and a million items behind a group at its limit"""
    tidings = start(Shipped())
    redis, many, backlog = tidings.redis, options.scaled(100000), options.scaled(1000000)
    with tidings.connect() as http:
        small, wide, deep = (GroupedQueue(http, redis) for _ in range(3))
        with memory_an_item(results, redis, "in one group", backlog):
            deep.add_backlog(backlog)
        with memory_an_item(results, redis, "each in a group of its own", many):
            wide.add_groups(many)
        rows = {
            "ten items": small,
            f"{many:,} groups": wide,
            f"{backlog:,} items behind a group at its limit": deep,
        }
        for _ in range(options.rounds * CLAIMS_A_ROUND):
            for queue in rows.values():
                queue.cycle()
    for row, queue in rows.items():
        for where in queue.costs:
            cost, least = (statistics.median(each.costs[where]) for each in (queue, small))
            results.cell("claims", row, where, cost, "µs")
            results.cell("claims", row, f"ratio {where}", cost / least, "×")
