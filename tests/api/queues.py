"""One queue on a stack, for tests that read as a conversation."""

import base64
from urllib.parse import quote

from harness import Redis, wait_until

SECOND, MINUTE, HOUR = 1000, 60 * 1000, 60 * 60 * 1000
KIB, MIB = 1024, 1024 * 1024

STATES = ["ready", "delayed", "leased", "dead"]

VERSION_SUFFIXES = ["versionindex", "versions", "versiontimes"]
SUFFIXES = [
    *("meta", "items", "values", "index", "backlog", "lines", "leased"),
    *("delays", "dead", "heads", "turns0", "turns9", "collected", "expiries", "schedules"),
    *VERSION_SUFFIXES,
]


def b64(raw):
    return base64.b64encode(raw).decode()


def key_bytes(item):
    return item["key"].encode() if "key" in item else base64.b64decode(item["keyBase64"])


def keys(items):
    return [item["key"] for item in items]


def numbered(count, **fields):
    return [{"key": f"k{n:06}", "value": n, **fields} for n in range(count)]


class Queue:
    """The methods that give results or items have checked that the answer was 200."""

    def __init__(self, stack, name="jobs"):
        self.stack, self.name = stack, name
        self.api, self.redis = stack.api, stack.redis.client
        self.path = f"/queues/{name}"

    def post(self, action, body=None):
        return self.api.post(f"{self.path}/{action}", body)

    def put(self, key, value=None, **options):
        return self.put_all([{"key": key, "value": value, **options}])[0]

    def put_all(self, items):
        batches = (items[first:][:1000] for first in range(0, len(items), 1000))
        return [word for batch in batches for word in self.post("items", batch).expect()["results"]]

    def claim(self, max=1000, leaseMs=HOUR, **options):
        return self.post("claim", {"max": max, "leaseMs": leaseMs, **options}).expect()["items"]

    def claim_one(self, **options):
        (item,) = self.claim(**options)
        return item

    def take(self, max=1000):
        return self.post("take", {"max": max}).expect()["items"]

    def settle(self, action, items, **options):
        leases = [item["lease"] for item in items]
        return self.post(action, {"leases": leases, **options}).expect()["results"]

    def ack(self, *items):
        return self.settle("ack", items)

    def retry(self, *items, **options):
        return self.settle("retry", items, **options)

    def extend(self, *items, **options):
        return self.settle("extend", items, **options)

    def release(self, *names):
        return self.post("release", {"keys": names}).expect()["released"]

    def set(self, **settings):
        return self.api.request("PATCH", f"{self.path}/settings", settings).expect().json

    def output(self, key, **query):
        return self.api.get(f"{self.path}/output", key=key, **query)

    def steps(self, method, action, **query):
        """The replies to a request and to each `next` after it."""
        reply = self.api.request(method, f"{self.path}/{action}", **query).expect()
        yield reply
        while reply["next"]:
            reply = self.api.request(method, reply["next"]).expect()
            yield reply

    def count(self, **query):
        return sum(step["count"] for step in self.steps("GET", "count", **query))

    def counts(self):
        return self.api.get(self.path).expect()

    def item(self, key):
        return self.api.get(f"{self.path}/item", key=key)

    def delete(self, key):
        self.api.delete(f"{self.path}/item", key=key).expect(204)

    def delete_prefix(self, prefix):
        return self.api.delete(f"{self.path}/items", prefix=prefix)

    def pages(self, **query):
        return self.steps("GET", "items", **query)

    def walk(self, **query):
        return [item for page in self.pages(**query) for item in page["items"]]

    def groups(self, **query):
        return [group for page in self.steps("GET", "groups", **query) for group in page["groups"]]

    def start_waiting(self, count=1, **options):
        """Sends claims, and returns them once they are all held."""
        held = self.held()
        body = {"waitMs": 55 * SECOND, **options}
        claims = [self.api.send("POST", f"{self.path}/claim", body) for _ in range(count)]
        wait_until(lambda: self.held() >= held + count, "the claims to be held")
        if self.stack.clock:
            self.stack.settle()
        return claims

    def log(self, item, *events, headers=None):
        body = {"lease": item["lease"], "events": events}
        return self.api.post(f"{self.path}/log", body, headers=headers)

    def board_path(self, key):
        """Of a job's log, or with the empty key of the history."""
        return f"/boards/{self.name}~{quote(key, safe='')}"

    def board_info(self, key):
        return self.api.get(self.board_path(key)).expect()

    def poll(self, key):
        return self.api.get(f"{self.board_path(key)}/events").expect().json

    def story(self, key):
        """A log's events: the name of each of Tidings' own, and the data of the others."""
        return [event.get("job", event["data"]) for event in self.poll(key)["events"]]

    def history(self):
        return self.story("")

    def start_reading(self, key):
        """Sends a poll from the end of a log or the history, and returns it once it is held."""
        held = self.held()
        poll = self.api.send("GET", f"{self.poll(key)['next']}&waitMs={55 * SECOND}")
        wait_until(lambda: self.held() > held, "the poll to be held")
        if self.stack.clock:
            self.stack.settle()
        return poll

    def held(self):
        return self.api.metric("tidings_held_requests")

    def redis_key(self, suffix, board=None):
        subject, rest = f"queue-{self.name}", "" if board is None else f"~{board}"
        is_cluster = not isinstance(self.stack.redis, Redis)
        return (
            f"kanbo:{{{subject}}}{rest}-{suffix}"
            if is_cluster
            else f"kanbo:{subject}{rest}-{suffix}"
        )

    def stored(self):
        """The suffixes of the queue's keys in Redis, but for the list behind its history."""
        return [suffix for suffix in self.all_stored() if suffix != "endings"]

    def all_stored(self):
        nodes = getattr(self.stack.redis, "nodes", [self.stack.redis])
        names = (name for node in nodes for name in node.client.keys(f"*queue-{self.name}*"))
        return sorted(name.rsplit("-", 1)[1] for name in names)

    def snapshot(self):
        readers = {
            "hash": self.redis.hgetall,
            "zset": lambda name: self.redis.zrange(name, 0, -1, withscores=True),
            "list": lambda name: self.redis.lrange(name, 0, -1),
            "string": self.redis.get,
        }
        names = map(self.redis_key, self.all_stored())
        return {name: readers[self.redis.type(name)](name) for name in names}

    def number(self, name):
        """One of those that the field `state` of `meta` keeps by name, after the first eight."""
        script = "return cmsgpack.unpack(redis.call('HGET', KEYS[1], 'state'):sub(58))[ARGV[1]]"
        return self.redis.eval(script, 1, self.redis_key("meta"), name)

    def pass_time(self, ms):
        """Moves the queue's clock on, through the offset that it adds to Redis's."""
        self.redis.hincrby(self.redis_key("meta"), "skew", ms * 1000)
