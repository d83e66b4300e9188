"""How soon, and how many, events go from a job's `log()` to a `watch`, in the JavaScript client."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Callable

from .connection import require
from .results import Results, percentile
from .servers import Shipped, fresh_name
from .tools import node_script

RATE = 20  # Events a second, from each job.
QUIET_EVENTS, JOBS, SECONDS = 400, 1000, 20


def deliver(url: str, jobs: int, events: int) -> dict:
    """Runs a worker and the watchers, a process each. Gives what the watchers measured."""
    command = ["node", node_script("logs"), url, fresh_name(), str(jobs), str(events), str(RATE)]
    with subprocess.Popen([*command, "watch"], stdout=subprocess.PIPE) as watchers:
        try:
            require(watchers.stdout.readline() == b"ready\n", "the watchers did not start")
            subprocess.run([*command, "work"], check=True, timeout=300)
            report, _ = watchers.communicate(timeout=120)
        finally:
            watchers.kill()
    require(watchers.returncode == 0, "an event did not arrive once and in order")
    run = json.loads(report)
    require(len(run["lagsMs"]) == jobs * events, "events are missing")
    return run


def logs(results: Results, start: Callable, options: Namespace) -> None:
    """from a job's log() to its watcher: one job, and 1,000 that each log 20 events a second"""
    url = f"http://127.0.0.1:{start(Shipped()).port}"
    jobs = options.scaled(JOBS)
    for row, count, events in (
        ("one job, on a quiet server", 1, options.scaled(QUIET_EVENTS)),
        (f"{jobs:,} jobs, each with a watcher", jobs, options.scaled(SECONDS * RATE)),
    ):
        run = deliver(url, count, events)
        results.cell("logs", row, "delivered", count * events / run["seconds"], "events/s")
        results.cell("logs", row, "median lag", percentile(run["lagsMs"], 50), "ms")
        results.cell("logs", row, "99th percentile", percentile(run["lagsMs"], 99), "ms")
        results.cell("logs", row, "last events, at worst", max(run["lastLagsMs"]), "ms")
