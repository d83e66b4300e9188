"""A release's Durable Streams keep their content, their offsets and their producers."""

import pytest

from .scene import BINARY, BYTES, JSON, TEXT, numbered, producer

pytestmark = pytest.mark.since("1.1")

# For each stream: its type, all of it, what follows its first offset, and something to append.
STREAMS = {
    "bytes": (BINARY, BYTES + b"\x80", b"\x80", b"\x81"),
    "text": (TEXT, 'é\n"two"'.encode(), b'"two"', b"three"),
    "answers/42": (JSON, b'["Hello",7,null,[1]]', b"[null,[1]]", b"[8]"),
}


def test_content_and_offsets(site):
    for name, (kind, whole, rest, more) in STREAMS.items():
        path, (middle, end) = f"/v1/stream/{name}", site.given[f"{name} offsets"]
        reply = site.api.get(path, offset=-1).expect(200)
        assert (reply.body, reply.headers["Content-Type"]) == (whole, kind["Content-Type"])
        assert reply.headers["Stream-Next-Offset"] == end
        assert site.api.get(path, offset=middle).expect(200).body == rest
        site.api.post(path, "a", headers={"Content-Type": "text/csv"}).problem(409, "wrong_type")
        appended = site.api.post(path, more, headers=kind).expect(204)
        assert appended.headers["Stream-Next-Offset"] > end
        assert site.api.get(path, offset=end).expect(200).body == more


def test_producers_and_stream_seq_go_on(site):
    for name in ("produced", "ordinary-produced"):
        path = f"/v1/stream/{name}"
        site.api.post(path, {"n": 1}, headers=producer("p", 2, 1)).expect(204)
        site.api.post(path, {}, headers=producer("p", 1, 0)).problem(403, "stale_epoch")
        site.api.post(path, {}, headers=producer("p", 2, 3)).problem(409, "producer_gap")
        site.api.post(path, {}, headers=JSON | {"Stream-Seq": "m1"}).problem(409, "seq_conflict")
        following = producer("p", 2, 2) | {"Stream-Seq": "m2"}
        site.api.post(path, {"n": 2}, headers=following).expect(200)
        assert [message for message in site.api.get(path).json if message] == numbered(0, 1, 2)


def test_only_the_producer_that_closed_a_stream_may_repeat_that(site):
    path, closing = "/v1/stream/closed-by-producer", {"Stream-Closed": "true"}
    site.api.post(path, {"n": 0}, headers=producer("p", 0, 0) | closing).expect(204)
    site.api.post(path, {"n": 0}, headers=producer("q", 0, 0) | closing).problem(409, "closed")
    reply = site.api.get(path).expect(200)
    assert (reply.json, reply.headers["Stream-Closed"]) == (numbered(0), "true")
