"""Has a release store every kind of item and queue, and give out every kind of lease."""

from base64 import b64encode

from .scene import BYTES, IDEMPOTENCY_KEYS, LARGE, MINUTE, ODD_JSON, SECOND, once


class Queue:
    def __init__(self, stage, name):
        self.stage, self.name = stage, name

    def call(self, route, body, method="POST", **options):
        path = f"/queues/{self.name}/{route}"
        return self.stage.api.request(method, path, body, **options).expect(200)

    def put(self, key, value=1, **fields):
        self.call("items", {"key": key, "value": value, **fields})

    def claim(self, key, **options):
        """Nothing else may be ready. Keeps the lease, which by default lasts a minute."""
        (item,) = self.call("claim", {"leaseMs": MINUTE, **options})["items"]
        assert item["key"] == key
        self.stage.given[f"lease {self.name} {key}"] = item["lease"]

    def lease(self, key, value=1, **options):
        self.put(key, value)
        self.claim(key, **options)

    def use(self, route, key, **options):
        self.call(route, {"leases": [self.stage.given[f"lease {self.name} {key}"]], **options})

    def delete(self, key):
        self.stage.api.delete(f"/queues/{self.name}/item", key=key).expect(204)

    def set(self, **settings):
        self.call("settings", settings, "PATCH")


def step_the_clock_back(stage):
    """As a failover can. The queue's own clock is a minute ahead of Redis's from then on."""
    queue = Queue(stage, "stepped")
    stage.clock.shift(MINUTE)
    queue.put("before")
    stage.clock.shift(-MINUTE)
    queue.put("after")
    queue.put("delayed", delayMs=10 * SECOND)


def leased_items(queue):
    queue.lease("leased", LARGE)
    queue.lease("expired", leaseMs=SECOND)
    queue.lease("parked")
    queue.put("parked", 2)
    for key in ("deleted", "deleted-and-put"):
        queue.lease(key)
        queue.delete(key)
    queue.put("deleted-and-put", 2)
    queue.lease("last-attempt")
    for _ in range(2):
        queue.use("retry", "last-attempt", delayMs=0)
        queue.claim("last-attempt")


def ended_leases(queue):
    queue.put("finished", version=7)
    queue.claim("finished")
    queue.use("ack", "finished")
    queue.lease("dead")
    queue.use("retry", "dead", dead=True, error="no such file")
    queue.lease("failing")
    queue.use("retry", "failing", delayMs=30 * SECOND, error="busy")


def waiting_items(queue):
    queue.put("delayed", delayMs=40 * SECOND)
    queue.put("debounced", delayMs=50 * SECOND, maxDelayMs=55 * SECOND)
    queue.put("ready-first")
    queue.put("merged", 1)
    queue.put("merged", 2, version=5)


def jobs(stage):
    queue = Queue(stage, "jobs")
    leased_items(queue)
    ended_leases(queue)
    waiting_items(queue)
    stage.given["second page of jobs"] = queue.call("items", None, "GET", limit=4)["next"]


def contents(stage):
    queue, small, large = Queue(stage, "contents"), b64encode(BYTES), b64encode(BYTES * 200)
    queue.call("items", {"keyBase64": small.decode(), "valueBase64": small.decode()})
    queue.call("items", {"keyBase64": large[:8].decode(), "valueBase64": large.decode()})
    queue.call("items", f'{{"key":"odd","value":{ODD_JSON}}} {{"key":"é/no value"}}')
    queue.put("large", LARGE)
    stage.given["last page of contents"] = queue.call("items", None, "GET", limit=4)["next"]


def priorities(stage):
    for priority in (3, 9, 0, 5, 1, 8, 2, 7, 4, 6):
        Queue(stage, "priorities").put(f"p{priority}", priority=priority)


def drained(stage, name="drained"):
    queue = Queue(stage, name)
    queue.put("a", version=1)
    queue.lease("a", 2)
    queue.use("ack", "a")


def forgotten(stage):
    for name in ("temp-drained", "temp-refilled"):
        Queue(stage, name).set(maxAttempts=5)
        drained(stage, name)
    Queue(stage, "temp-refilled").put("b")


def results(stage):
    queue = Queue(stage, "results")
    queue.lease("done")
    queue.use("ack", "done", outputs=[{"pages": 3}])
    queue.lease("held", holder="worker 7")
    queue.put("scheduled", runAt=stage.clock.now_ms + 20 * SECOND)


def idempotent_puts(stage):
    for spelling in IDEMPOTENCY_KEYS:
        Queue(stage, "once").call("items", [{"key": spelling}] * 2, headers=once(spelling))


def settings(stage):
    paused, rated, capped = (Queue(stage, name) for name in ("paused", "rated", "capped"))
    paused.set(paused=True)
    rated.set(rate={"max": 2, "perMs": 20 * SECOND})
    rated.lease("a")
    rated.lease("b")
    capped.set(maxLeased=1, maxAttempts=1)
    capped.lease("a")
    for queue in (paused, rated, capped):
        queue.put("waiting")


def kept_backoff(stage):
    queue = Queue(stage, "backoff")
    queue.set(keepBackoff=True)
    queue.lease("parked")
    queue.use("retry", "parked", delayMs=0, error="busy")
    queue.claim("parked")
    queue.put("parked", 2)
    queue.lease("failing")
    queue.use("retry", "failing", delayMs=30 * SECOND, error="busy")


def guards(stage):
    queue = Queue(stage, "jobs")
    for key in ("dead", "leased", "merged"):
        stage.given[f"tag {key}"] = queue.call("item", None, "GET", key=key)["tag"]
    stage.given["before"] = queue.call("count", None, "GET")["before"]


SINCE_1_0 = (jobs, contents, priorities, drained)
SINCE_1_1 = (forgotten, results, idempotent_puts, settings, kept_backoff, guards)


def play(stage):
    for part in SINCE_1_0 + SINCE_1_1 * stage.is_since("1.1"):
        part(stage)


def questions(stage):
    routes = ["", "/items"] + ["/settings"] * stage.is_since("1.1")
    return [f"/queues/{queue}{route}" for queue in stage.given["queues"] for route in routes]
