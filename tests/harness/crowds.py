"""Crowds of legal requests that are as costly as they can be made.

Each function stores what its crowd needs, and returns the requests for crowd.unleash.
"""

import json

SIZE = 300
KIB = 1024


def event_of(size, number=0):
    return f'{{"n":"{number:08}{"x" * (size - 16)}"}}'


def append_events(api, board, size, count):
    at_once = min(1000, 2**20 // size)
    for first in range(0, count, at_once):
        numbers = range(first, min(first + at_once, count))
        api.post(f"/boards/{board}/events", "".join(event_of(size, n) for n in numbers)).expect(201)


def state(api):
    """a state of 10,000 keys of 390 bytes"""
    for first in range(0, 10_000, 1000):
        batch = [{"key": f"k{n}", "value": f"{n:0380}"} for n in range(first, first + 1000)]
        api.post("/boards/big/state", batch).expect(201)
    return [("GET", "/boards/big/state")] * SIZE


def cursors(api):
    """a board of 15 MB, from different cursors"""
    append_events(api, "big", 1500, 9600)
    return [("GET", f"/boards/big/events?from={n * 25}") for n in range(SIZE)]


def many_boards(api):
    """64 boards with an event of 256 KiB each"""
    names = [f"big-{n}" for n in range(64)]
    for name in names:
        append_events(api, name, 256 * KIB, 1)
    return [("GET", f"/events?boards={','.join(names)}&limit={1000 - n}") for n in range(SIZE)]


def uneven_events(api):
    """8 tiny events, then 60 of 256 KiB"""
    append_events(api, "big", 20, 8)
    append_events(api, "big", 256 * KIB, 60)
    return [("GET", f"/boards/big/events?limit={1000 - n}") for n in range(SIZE)]


def stream_offsets(api):
    """a Durable Stream of 10 MB of bytes, from different offsets"""
    headers = {"Content-Type": "image/png"}
    api.put("/v1/stream/big", headers=headers).expect(201)
    appends = (api.post("/v1/stream/big", b"\xff" * 32 * KIB, headers=headers) for _ in range(330))
    offsets = [reply.expect(204).headers["Stream-Next-Offset"] for reply in appends]
    return [("GET", f"/v1/stream/big?offset={offset}") for offset in offsets[:SIZE]]


def long_keys(api):
    """walks of a queue whose keys have 4 KiB"""
    for first in range(0, 2000, 200):
        items = [{"key": f"{n:04096}", "value": n} for n in range(first, first + 200)]
        api.post("/queues/big/items", items).expect(200)
    return [("GET", f"/queues/big/items?limit={1000 - n}") for n in range(SIZE)]


def large_claims(api):
    """claims of values of 256 KiB"""
    for n in range(SIZE):
        api.post("/queues/big/items", {"key": f"k{n}", "value": "x" * (256 * KIB - 2)}).expect(200)
    return [("POST", "/queues/big/claim", b'{"max":1000}')] * SIZE


def full_puts(api):
    """puts of 1,000 items"""
    body = json.dumps([{"key": f"k{n}", "value": n} for n in range(1000)]).encode()
    return [("POST", "/queues/big/items", body)] * SIZE


def broadcasts(api):
    """broadcasts to 1,000 boards"""
    body = json.dumps({"boards": [f"user-{n}" for n in range(1000)], "events": [{}]}).encode()
    return [("POST", "/events", body)] * SIZE


def large_appends(api):
    """appends of 4 MB"""
    body = "".join(event_of(250 * KIB, n) for n in range(16)).encode()
    return [("POST", "/boards/big/events", body)] * SIZE


READING = [state, cursors, many_boards, uneven_events, stream_offsets, long_keys]
SERVED_WHOLE = [*READING, large_claims, full_puts, broadcasts]
ALL = [*SERVED_WHOLE, large_appends]
