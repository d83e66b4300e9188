"""What the recorder and the tests agree on. Changing it means recording every release again."""

from pathlib import Path

from harness import Redis
from harness.topologies import Cluster

RECORDINGS = Path(__file__).with_name("recordings")
LAYOUTS = {"single": Redis, "cluster": Cluster}

SECRET = "a secret that outlives the program which first used it"
FLAGS = ("--ttl", "1h", "--retain", "small-*=1h,3", "--retain", "brief-*=1s", "--max-attempts", 3)
FORGET_FLAGS = ("--forget", "temp-*=30m")  # since 1.1

SECOND, MINUTE, HOUR = 1000, 60_000, 3_600_000
IDLE_MS = 2 * SECOND  # all is written at one instant, and the keys are copied this much later

# Each would change if it were decoded and encoded again.
ODD_JSON = r'{"n":12345678901234567890,"f":1.0E+2,"s":"\ud800\u0000\/é😀","b":1,"a":2,"b":3}'
BYTES = b"\xff\x00\xfe"
LARGE = "0123456789" * 60  # a queue keeps a value of this size apart from its record

JSON = {"Content-Type": "application/json"}
TEXT = {"Content-Type": "text/plain; charset=utf-8"}
BINARY = {"Content-Type": "image/png"}
IDEMPOTENCY_KEYS = {"bare": "order-7", "quoted": '"order-8"'}


def once(spelling):
    return {"Idempotency-Key": IDEMPOTENCY_KEYS[spelling]}


def producer(name, epoch, seq):
    return {**JSON, "Producer-Id": name, "Producer-Epoch": str(epoch), "Producer-Seq": str(seq)}


def numbered(*numbers):
    return [{"n": n} for n in numbers]


def is_since(first, release):
    """Whether a release, such as "1.1.0", has what came with `first`, such as "1.1"."""
    return [*map(int, release.split("."))] >= [*map(int, first.split("."))]
