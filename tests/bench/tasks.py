"""Single tasks that have no peer to stand beside."""

import json
import subprocess
import time
from functools import partial

from harness import PROGRAM, wait_until
from harness.tidings import environment

from .connection import compact, require
from .load import Load
from .queues import fill, item
from .results import in_turn
from .servers import Shipped, event, fresh_name, peer_nginx


def timed(action):
    started = time.perf_counter()
    action()
    return {"rate": 1 / (time.perf_counter() - started)}


def run_broadcast(http):
    body = compact({"boards": [fresh_name() for _ in range(1000)], "events": [json.loads(event())]})

    def broadcast():
        results = http.post("/events", body)["results"]
        require([each.get("count") for each in results] == [1] * 1000, "a board was left out")

    return timed(broadcast)


def run_whole_read(http, count):
    path = f"/boards/{fresh_name()}"
    http.request("PUT", path, b'{"ttlMs":60000}')
    for _ in range(count // 1000):
        http.request("POST", f"{path}/events", b'{"text":"word"}' * 1000)
    http.request("POST", f"{path}/events?close=true")

    def read():
        reply, seen = {"next": f"{path}/events"}, 0
        while not reply.get("closed"):
            reply = http.get(reply["next"])
            seen += len(reply["events"])
        require(seen == count, f"{seen} events were read, not {count}")

    return timed(read)


def run_work(tidings, http, count):
    queue = f"/queues/{fresh_name()}"
    http.post(f"{queue}/items", compact([{"key": str(n)} for n in range(count)]))
    url = f"http://127.0.0.1:{tidings.port}{queue}"
    run = timed(
        partial(subprocess.check_call, [PROGRAM, "work", url, "--until-empty", "--", "true"])
    )
    require(http.get(queue)["acked"] == count, "work left items undone")
    return run


def run_xargs(count):
    return timed(
        partial(subprocess.run, ["xargs", "-n1", "true"], input=b"1\n" * count, check=True)
    )


def tasks(results, start, options):
    """a broadcast, reading a long finite board, and what `tidings work` adds to an item"""
    tidings, events, items = start(Shipped()), options.scaled(100) * 1000, options.scaled(1000)
    with tidings.connect() as http:
        contenders = {
            "broadcast": partial(run_broadcast, http),
            "read": partial(run_whole_read, http, events),
            "work": partial(run_work, tidings, http, items),
            "xargs": partial(run_xargs, items),
        }
        ms = {name: 1000 / run["rate"] for name, run in in_turn(options.rounds, contenders).items()}
    for row, value in (
        ("a broadcast to 1,000 boards", ms["broadcast"]),
        (f"reading a finite board of {events:,} one-word events", ms["read"]),
        ("an item of `tidings work -- true`, beyond `xargs`", (ms["work"] - ms["xargs"]) / items),
    ):
        results.cell("tasks", row, "takes", value, "ms")


def run_posts(tidings, target, count, *flags):
    queue, log = fresh_name(), target.dir / "posts.log"
    secret = environment({"TIDINGS_WEBHOOK_SECRET": "whsec_" + "A" * 32, "no_proxy": "*"})
    url, hook = (f"http://127.0.0.1:{each.port}" for each in (tidings, target))
    words = [PROGRAM, "work", f"{url}/queues/{queue}", "--until-empty", "--post", f"{hook}/hook"]
    log.write_text("")
    with tidings.connect() as http:
        fill(http, queue, map(item, range(count)))
        run = timed(partial(subprocess.check_call, [*words, *flags], env=secret))
        require(http.get(f"/queues/{queue}")["acked"] == count, "work left items undone")
    wait_until(lambda: len(log.read_text().split()) >= count, "the target's log")
    ids = log.read_text().split()
    require(len(ids) == len(set(ids)) == count, f"the target got {len(set(ids))} different items")
    return {"rate": count * run["rate"]}


def posts(results, start, options):
    """`tidings work --post`: 20,000 signed items to an nginx that answers 204"""
    target = peer_nginx("log_format ids $http_webhook_id;", "")
    hook = f"access_log {target.dir}/posts.log ids buffer=64k flush=100ms; return 204;"
    (target.dir / "nginx-extra.conf").write_text(f"location = /hook {{ {hook} }}")
    run = partial(run_posts, start(Shipped()), start(target), options.scaled(20000))
    contenders = {f"`--jobs {jobs}`": partial(run, f"--jobs={jobs}") for jobs in (1, 64)}
    for row, rates in in_turn(options.rounds, {"default flags": run, **contenders}).items():
        results.cell("posts", row, "delivers", rates["rate"], "items/s")


def run_reads(tidings, seconds, path, count):
    board = fresh_name()
    with tidings.connect() as http:
        http.request("POST", tidings.append_path(board), event() * count)
    return Load(tidings, [path.format(board)], times=count).run(seconds)


def protocols(results, start, options):
    """the same reads, native and through Durable Streams"""
    read = partial(run_reads, start(Shipped()), max(1, options.seconds * 2 // 3))
    paths = {"native": "/boards/{}/events?from=0", "Durable Streams": "/v1/stream/{}?offset=-1"}
    for row, count in (("poll", 1), ("catch-up", 100)):
        runs = in_turn(options.rounds, {k: partial(read, path, count) for k, path in paths.items()})
        results.option(f"Durable Streams: {row}", runs["native"], runs["Durable Streams"])
