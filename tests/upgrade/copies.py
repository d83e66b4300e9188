"""A queue that takes several steps to convert, made of copies of the items in a recording.

What is expected of it comes from the release alone: from its answers, and from its schedule.
"""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode

from .scene import is_since

COPIES = 48
ORDER_BYTES, RECORD_ORDER, SECRET_BYTES = 7, slice(64, 71), 16
SCHEDULE = [f"due{priority}" for priority in range(9, -1, -1)]
BY_ORDER = [*SCHEDULE, "dead", "gone"]  # their members are an order and a key
COUNTERS = ["puts", "coalesced", "acked"]
STATES = ["ready", "delayed", "leased", "dead"]


def key_name(recording: dict, queue: str, suffix: str = "") -> str:
    is_tagged = recording["layout"] == "cluster"
    return f"kanbo:{{queue-{queue}}}-{suffix}" if is_tagged else f"kanbo:queue-{queue}-{suffix}"


def packed(number: int) -> str:
    return number.to_bytes(ORDER_BYTES).decode("latin-1")


def later(order: str, puts: int) -> str:
    return packed(int.from_bytes(order.encode("latin-1")) + puts)


def copy_of(suffix: str, name: str, value: object, prefix: str, puts: int) -> tuple[str, object]:
    """A field or member with a prefix on its key, as if so many other puts had come first."""
    if suffix in BY_ORDER:
        return later(name[:ORDER_BYTES], puts) + prefix + name[ORDER_BYTES:], value
    if suffix == "items":
        order = later(value[RECORD_ORDER], puts)
        value = value[: RECORD_ORDER.start] + order + value[RECORD_ORDER.stop :]
    return prefix + name, value


class Copies:
    """`recording` has just this queue, which is called jobs. `items` and `counts` are what the
    release would say of it."""

    def __init__(self, recording: dict) -> None:
        self._source, self._stored, self.items = recording, {}, []
        self.counts = dict.fromkeys(STATES + COUNTERS, 0)
        queues = ["jobs", "priorities"] + ["results"] * is_since("1.1", recording["release"])
        self.prefixes = [f"{number:03}/" for number in range(COPIES)]
        for prefix in reversed(self.prefixes):  # so that the keys' order is not the puts'
            for queue in queues:
                self._add(queue, prefix)
        self.items.sort(key=lambda item: item["key"])
        meta = recording["keys"][key_name(recording, "jobs", "meta")]
        counters = {name: self.counts[name] for name in COUNTERS}
        self._stored["meta"] = {**meta, "content": meta["content"] | counters}
        keys = {key_name(recording, "jobs", suffix): key for suffix, key in self._stored.items()}
        self.recording = {**recording, "keys": keys}

    def _add(self, queue: str, prefix: str) -> None:
        stem, answers = key_name(self._source, queue), self._source["answers"]
        for name, key in self._source["keys"].items():
            if name.startswith(stem) and (suffix := name.removeprefix(stem)) != "meta":
                content = self._stored.setdefault(suffix, {**key, "content": {}})["content"]
                for entry in key["content"].items():
                    content.update([copy_of(suffix, *entry, prefix, self.counts["puts"])])
        for item in json.loads(answers[f"/queues/{queue}/items"])["items"]:
            self.items.append({**item, "key": prefix + item["key"]})
        counts = json.loads(answers[f"/queues/{queue}"])
        self.counts = {name: sum_so_far + counts[name] for name, sum_so_far in self.counts.items()}

    def leases(self, key: str) -> list[str]:
        """The lease on each copy of one key of the recording's queue jobs."""
        secret = urlsafe_b64decode(self._source["given"][f"lease jobs {key}"] + "==")[:SECRET_BYTES]
        raw = (secret + (prefix + key).encode() for prefix in self.prefixes)
        return [urlsafe_b64encode(lease).decode().rstrip("=") for lease in raw]

    def delivery_order(self) -> list[str]:
        """The keys as the release would deliver them once every delay and lease has ended."""
        lines = (self._stored[suffix]["content"] for suffix in SCHEDULE)
        by_time = (sorted(line, key=lambda member: (line[member], member)) for line in lines)
        return [member[ORDER_BYTES:] for line in by_time for member in line]
