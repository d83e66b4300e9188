"""Has a release store every kind of board, and give out every kind of cursor."""

import datetime
from urllib.parse import quote

from .scene import BINARY, BYTES, IDEMPOTENCY_KEYS, JSON, MINUTE, ODD_JSON, SECOND, TEXT
from .scene import numbered, once, producer


def append(stage, board, body, route="events", **options):
    stage.api.post(f"/boards/{board}/{route}", body, **options).expect(201)


def set_state(stage, board, key, value, **fields):
    append(stage, board, {"key": key, "value": value, **fields}, "state")


def keep_places(stage, board, count):
    """The `next` of a reader that has seen one event, two, and so on."""
    for seen in range(1, count + 1):
        reply = stage.api.get(f"/boards/{board}/events", limit=seen).expect(200)
        stage.given[f"{board} after {seen}"] = reply["next"].replace(f"&limit={seen}", "")


def ordinary_boards(stage):
    for board in ("plain", "small-trimmed", "brief-expired", "deleted", "purged"):
        append(stage, board, numbered(0, 1))
        append(stage, board, numbered(2))
        keep_places(stage, board, 3)
    append(stage, "small-trimmed", numbered(3, 4))
    stage.api.delete("/boards/deleted").expect(204)
    stage.api.delete("/boards/purged", purge=True).expect(204)
    append(stage, "purged", numbered(10, 11))
    append(stage, "odd", ODD_JSON)


def boards_with_state(stage):
    for key, value in (("a", 1), ("gone", 2), ("é", {"title": "Ship it"}), ("gone", None)):
        set_state(stage, "cards", key, value)
    stage.given["cards after its state"] = stage.api.get("/boards/cards/state")["next"]
    set_state(stage, "brief-state", "a", 1)
    append(stage, "odd", f'{{"key":"odd","value":{ODD_JSON}}}', "state")


def idempotent_writes(stage):
    for spelling in IDEMPOTENCY_KEYS:
        append(stage, "once", numbered(0, 1), headers=once(spelling))
        append(stage, "once-state", {"key": "a", "value": 1}, "state", headers=once(spelling))


def other_cursors(stage):
    api, given, both = stage.api, stage.given, "plain,cards"
    given["poll-url"] = api.get("/boards/plain/poll-url").expect(200).text
    given["unused poll-url"] = api.get("/boards/unused/poll-url").expect(200).text
    given["several"] = api.get("/events", boards=both, from_="1,3").expect(200)["next"]
    with api.stream("/boards/plain/stream", from_=0) as stream:
        given["stream id"] = stream.next().id
    with api.stream("/stream", boards=both, from_="2,3") as stream:
        given["stream id of several"] = stream.opening_id()


def urls_with_tokens(stage):
    poll = stage.stack.api.get("/boards/plain/events", limit=2, token=stage.mint("read:pl*"))
    stage.given["next with a token"] = poll.expect(200)["next"]
    with stage.stack.fastcgi() as peer:
        granted = peer.request("GET", "/boards/plain/poll-url?from=2", TIDINGS_GRANT="read:plain")
    stage.given["granted poll-url"] = granted.expect(200).text


def presence_and_members(stage):
    ann = stage.stack.api.with_token(stage.mint("member:room", "--sub", "ann"))
    here = {"key": "ann", "value": "here", "ttlMs": MINUTE}
    ann.post("/boards/room/state", here).expect(201)
    ann.post("/boards/room/state", here, headers=once("quoted")).expect(201, count=0)
    ann.post("/boards/room/events", {"n": 1}, headers=once("bare")).expect(201)
    set_state(stage, "room", "topic", "tea")
    set_state(stage, "room", "bob", "left", ttlMs=SECOND)  # expires with nobody to announce it
    stage.given["room at its head"] = stage.api.get("/boards/room/state")["next"]


def forgotten_boards(stage):
    """Both kept-* cease to match --forget, and kept-written is written after that."""
    stage.restart_with("--forget", "kept-*=30m")
    for board in ("temp-board", "kept-written", "kept-unwritten"):
        set_state(stage, board, "a", 1)
    stage.restart_with()
    set_state(stage, "kept-written", "b", 2)


def finite_boards(stage):
    api = stage.api
    for board, terms in (("open", {}), ("closed", {}), ("ttl", {"ttlMs": MINUTE})):
        api.put(f"/boards/finite-{board}", terms).expect(201)
        append(stage, f"finite-{board}", numbered(0, 1))
        keep_places(stage, f"finite-{board}", 2)
    set_state(stage, "finite-ttl", "a", 1)
    append(stage, "finite-closed", numbered(2), close=True)
    api.put("/boards/finite-empty", {}).expect(201)
    deadline = datetime.datetime.fromtimestamp(stage.clock.now_ms / 1000 + 60, datetime.UTC)
    expiry = {"Stream-Expires-At": deadline.isoformat(timespec="milliseconds")}
    api.put("/v1/stream/finite-deadline", numbered(0), headers=JSON | expiry).expect(201)


def durable_streams(stage):
    api = stage.api
    for name, headers, first, second in (
        ("bytes", BINARY, BYTES, b"\x80"),
        ("text", TEXT, "é\n", '"two"'),
        ("answers/42", JSON, '["Hello",7]', "[null,[1]]"),
    ):
        made = api.put(f"/v1/stream/{name}", first, headers=headers).expect(201)
        last = api.post(f"/v1/stream/{name}", second, headers=headers).expect(204)
        stage.given[f"{name} offsets"] = [r.headers["Stream-Next-Offset"] for r in (made, last)]


def producers(stage):
    api = stage.api
    for name in ("produced", "closed-by-producer"):
        api.put(f"/v1/stream/{name}", headers=JSON).expect(201)
    append(stage, "ordinary-produced", {})
    for name in ("produced", "ordinary-produced"):
        for seq in (0, 1):
            headers = producer("p", 2, seq) | {"Stream-Seq": f"m{seq}"}
            api.post(f"/v1/stream/{name}", {"n": seq}, headers=headers).expect(200)
    closing = producer("p", 0, 0) | {"Stream-Closed": "true"}
    api.post("/v1/stream/closed-by-producer", {"n": 0}, headers=closing).expect(200)


def broadcast(stage):
    body = {"boards": ["user-7", "user-8"], "events": numbered(0)}
    stage.api.post("/events", body, headers=once("bare")).expect(200)


SINCE_1_0 = (ordinary_boards, boards_with_state, idempotent_writes, other_cursors, urls_with_tokens)
SINCE_1_1 = (
    *(presence_and_members, forgotten_boards, finite_boards),
    *(durable_streams, producers, broadcast),
)


def play(stage):
    for part in SINCE_1_0 + SINCE_1_1 * stage.is_since("1.1"):
        part(stage)


def questions(stage):
    """A board is described first, since reading a finite one renews it."""
    for board in stage.given["boards"]:
        path = f"/boards/{quote(board, safe='')}"
        if board == "room":  # reading it announces an expiry, whose cursor is drawn anew
            yield from (path, f"{path}/events?limit=4")
        else:
            yield from (path, f"{path}/events", f"{path}/state")
