"""A queue of a million keys beside one of ten thousand."""

import random
import statistics
import time

from .connection import compact, require
from .gauges import longest_script, memory_an_item
from .queues import BATCH, MOST_IN_A_CALL, ack, claim, fill, item, leases_of, put
from .servers import Shipped, fresh_name

CALLS_A_ROUND = 40


class FilledQueue:
    """Holds the items numbered in `live`. Each cycle puts as many as it finishes."""

    def __init__(self, http, size):
        self.http, self.name, self.live = http, fresh_name(), range(size)
        self.path = f"/queues/{self.name}"
        self.next_page = None
        self.random = random.Random(size)
        self.seconds = {}
        fill(http, self.name, map(item, self.live))

    def timed(self, work, call, *arguments):
        started = time.perf_counter()
        result = call(*arguments)
        self.seconds.setdefault(work, []).append(time.perf_counter() - started)
        return result

    def cycle(self):
        old = compact([item(n) for n in self.random.sample(self.live, BATCH)])
        new = compact([item(self.live.stop + n) for n in range(BATCH)])
        self.timed("put", put, self.http, self.name, new)
        self.timed("overwrite", put, self.http, self.name, old, "replaced")
        claimed = self.timed("claim", claim, self.http, self.name)
        due = [item(n)["key"] for n in self.live[:BATCH]]
        require([each["key"] for each in claimed] == due, "a claim did not give the oldest keys")
        self.timed("ack", ack, self.http, self.name, claimed)
        self.live = range(self.live.start + BATCH, self.live.stop + BATCH)
        self.walk()

    def walk(self):
        path = self.next_page or f"{self.path}/items?limit={BATCH}"
        page = self.timed("page of a walk", self.http.get, path)
        require(len(page["items"]) == BATCH or not page["next"], "a page of a walk was short")
        self.next_page = page["next"]

    def kill_and_redrive(self, calls):
        for _ in range(calls):
            claimed = claim(self.http, self.name, MOST_IN_A_CALL)
            self.http.post(f"{self.path}/retry", compact({**leases_of(claimed), "dead": True}))
        while self.http.post(f"{self.path}/redrive", b"{}")["more"]:
            pass
        require(self.http.get(self.path)["ready"] == len(self.live), "a redrive left items dead")

    def delete(self):
        while b'"more":true' in self.http.request(
            "DELETE", f"{self.path}/items?prefix=/srv/share/0"
        ):
            pass
        self.http.request("DELETE", self.path)
        require(not self.http.get(self.path)["ready"], "a deleted queue still has items")


def record_growth(results, small, large):
    for work in small.seconds:
        costs = [statistics.median(queue.seconds[work]) * 1000 for queue in (small, large)]
        for queue, cost in zip((small, large), costs):
            results.cell("million", work, f"{len(queue.live):,} keys", cost, "ms")
        results.cell("million", work, "ratio", costs[1] / costs[0], "×")


def million(results, start, options):
    """queue calls at a million keys and at ten thousand; memory an item; the longest script"""
    tidings = start(Shipped())
    redis, size = tidings.redis, max(options.scaled(1000000), 20000)
    with tidings.connect() as http:
        small = FilledQueue(http, 10000)
        with memory_an_item(results, redis, "plain", size):
            with longest_script(results, redis, f"putting {MOST_IN_A_CALL:,} a call"):
                large = FilledQueue(http, size)
        with longest_script(results, redis, f"working {BATCH} a call"):
            for _ in range(options.rounds * CALLS_A_ROUND):
                small.cycle()
                large.cycle()
        record_growth(results, small, large)
        with longest_script(results, redis, "giving up and redriving"):
            large.kill_and_redrive(calls=10)
        with longest_script(results, redis, "deleting by prefix, then the whole queue"):
            large.delete()
