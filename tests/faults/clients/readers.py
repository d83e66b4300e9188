"""Clients that follow boards."""

import http.client
import time
from collections import deque
from urllib.parse import parse_qs, urlsplit

from harness.client import with_query
from harness.sse import parse_messages

from ..history import ANY_REASON, ERASED, EXPIRY, NOTICE, OK, ORIGIN, Event, Read, State, Surprise
from .client import BACK_OFF, LONGEST_WAIT_MS, TIMEOUT, Client

BOOKMARKS = 50


def position_in(url):
    (position,) = parse_qs(urlsplit(url).query)["from"]
    return position


def origin_of(event):
    """Its write, its index in that, and when that was made."""
    if event["data"]:
        return event["data"]["value"] or (EXPIRY, 0, 0)
    return (ERASED, event["seq"], 0) if event.get("erased") else (NOTICE, event["erases"], 0)


class Reader(Client):
    """Follows one board or several from their first event. After a reload it goes on from the
    head, or, if it `rewinds`, reads again whatever history the board now has."""

    def __init__(self, scene, boards, rewinds=False, nap=0):
        super().__init__(scene, nap)
        self.boards = boards
        self.rewinds = rewinds
        self.cursors = dict.fromkeys(boards, ORIGIN)

    @property
    def position(self):
        return ",".join(self.cursors.values())

    def url(self, route, **query):
        if len(self.boards) == 1:
            return with_query(f"/boards/{self.boards[0]}/{route}", query)
        return with_query(f"/{route}", {"boards": ",".join(self.boards), **query})

    def receive(self, start, end, position, events=(), reason=None, lost=(), immediate=False):
        """Records a reply as one Read for each board that it says something about."""
        cursors = dict(zip(self.boards, position.split(","), strict=True))
        arrived = {board: [] for board in self.boards}
        for event in events:
            write, index, sent = origin_of(event)
            seen = Event(event["seq"], event["cursor"], write, index, event["data"].get("key", ""))
            arrived[event.get("board", self.boards[0])].append(seen)
            self.made_progress(sent)
        for board, cursor in self.cursors.items():
            why = (reason if len(lost) == 1 else ANY_REASON) if board in lost else None
            if arrived[board] or why or immediate or cursors[board] != cursor:
                read = Read(
                    board, start, end, cursor, cursors[board], arrived[board], why, immediate
                )
                self.record(read)
        self.cursors = self.after_reload(cursors) if reason else cursors

    def after_reload(self, heads):
        return dict.fromkeys(self.boards, ORIGIN) if self.rewinds else heads


class Poller(Reader):
    def __init__(self, scene, boards, held=False, **options):
        super().__init__(scene, boards, **options)
        self.wait_ms = LONGEST_WAIT_MS if held else None

    def step(self):
        self.poll(None if self.rewinds or self.nap else self.random.choice((None, 100, 7)))

    def poll(self, limit):
        url = self.url("events", from_=self.position, waitMs=self.wait_ms, limit=limit)
        answer = self.call("GET", url)
        if answer.outcome != OK:
            return
        reply = answer.json
        assert reply["ready"] != reply["pleaseReload"] == ("reason" in reply), reply
        alone = len(self.boards) == 1
        self.receive(
            answer.start,
            answer.end,
            position_in(reply["next"]),
            reply["events"],
            reply.get("reason"),
            lost=self.boards if alone else reply.get("lost", ()),
            immediate=alone and not self.wait_ms,
        )


class Gleaner(Poller):
    """After a reload it goes on from the oldest event that is left. So once it is at the head, it
    has read all that the board holds, whatever was deleted or lost on the way."""

    def __init__(self, scene, board):
        super().__init__(scene, [board], nap=1)

    def after_reload(self, heads):
        answer = self.call("GET", self.url("poll-url", from_="oldest"))
        if answer.outcome != OK:
            return self.cursors  # and is told to reload again
        return dict.fromkeys(self.boards, position_in(answer.json["text"].strip()))


class Revisitor(Poller):
    """Also polls from cursors that it held a while ago, as a tab that slept would. By then a
    board that lost its last events has used their numbers again."""

    def __init__(self, scene, board):
        super().__init__(scene, [board])
        self.bookmarks = deque(maxlen=BOOKMARKS)

    def step(self):
        super().step()
        present = self.cursors
        if present not in self.bookmarks:
            self.bookmarks.append(present)
        self.cursors = self.random.choice(self.bookmarks)
        self.poll(limit=3)
        self.cursors = present


class Scroller(Reader):
    """Scrolls back from the newest event to the oldest, again and again."""

    slowness = 3

    def __init__(self, scene, board):
        super().__init__(scene, [board])
        self.duty = self.previous = None

    def step(self):
        limit = self.random.randrange(20, 60)
        answer = self.call("GET", self.previous or self.url("events", before="now", limit=limit))
        if answer.outcome != OK:
            return
        self.previous, events = answer.json["previous"], answer.json["events"]
        if events:  # a page does not give the cursor before its first event
            self.cursors = dict.fromkeys(self.boards, events[0]["cursor"])
            self.receive(answer.start, answer.end, position_in(answer.json["next"]), events[1:])


class Streamer(Reader):
    """Reconnects with Last-Event-ID, as a browser does."""

    def step(self):
        start = time.monotonic()
        connection = http.client.HTTPConnection(*self.random.choice(self.scene.hosts), TIMEOUT)
        try:
            headers = self.login | {"Last-Event-ID": self.position}
            connection.request("GET", self.url("stream"), headers=headers)
            self.follow(start, connection, self.own(connection).getresponse())
        except (OSError, http.client.HTTPException):
            self.count_failure(time.monotonic(), "stream_cut")
        self.stopping.wait(BACK_OFF)

    def follow(self, start, connection, response):
        # 503 is nginx's answer when it cannot reach Tidings.
        if response.status not in (200, 503):
            self.record(Surprise(f"{self.url('stream')}: {response.status} {response.read()}"))
        if response.status == 200:
            self.tally["requests answered"] += 1
        else:
            self.count_failure(start, "stream_refused")
        for message in parse_messages(response if response.status == 200 else ()):
            if self.suffers_mishap(connection):
                return
            if message.event == "reload":
                loss = {"reason": message.data["reason"], "lost": message.data["lost"]}
                self.receive(start, time.monotonic(), message.id, **loss)
            elif message.id is not None:
                events = [] if message.data is None else [message.data]
                self.receive(start, time.monotonic(), message.id, events)
        response.close()
        connection.close()


class StateReader(Client):
    def __init__(self, scene, board):
        super().__init__(scene)
        self.board = board

    def step(self):
        answer = self.call("GET", f"/boards/{self.board}/state")
        if answer.outcome == OK:
            values = {key: value[:2] for key, value in answer.json["state"].items()}
            self.record(State(self.board, answer.start, answer.end, answer.json["cursor"], values))
            self.made_progress(answer.start)
