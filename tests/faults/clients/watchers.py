"""Clients that read the logs of jobs, and their queue's history."""

import http.client
import math
import time

from harness.sse import parse_messages

from ..history import OK, ORIGIN, Finish, HistoryRead, LogEvent, LogRead, Surprise
from ..patience import await_none
from .client import BACK_OFF, Client
from .logs import FOLLOW_SECONDS
from .readers import position_in


class View:
    """What a client has seen of one log since its beginning."""

    def __init__(self, client, queue, key):
        self.client, self.queue, self.key = client, queue, key
        self.path = f"/boards/{queue}~{key}"
        self.start = time.monotonic()
        self.cursor, self.events, self.closed, self.reason = ORIGIN, [], False, None

    def add(self, event):
        data = event["data"]
        lease, number = data.get("lease", data.get("output")), data.get(
            "number", data.get("attempt")
        )
        at = self.client.scene.moment(event["time"])
        self.events.append(LogEvent(event["seq"], at, event.get("job"), lease, number))

    def poll(self, wait_ms=None):
        """Says whether it was answered."""
        answer = self.client.call("GET", f"{self.path}/events", from_=self.cursor, waitMs=wait_ms)
        if answer.outcome == OK:
            reply = answer.json
            for event in reply["events"]:
                self.add(event)
            self.cursor = position_in(reply["next"])
            self.closed, self.reason = reply.get("closed", False), reply.get("reason")
        return answer.outcome == OK

    @property
    def exists(self):
        """Even an empty log has a cursor of its own."""
        return self.cursor != ORIGIN

    @property
    def may_go_on(self):
        return self.exists and not self.closed and not self.reason

    def record(self, way):
        facts = self.key, way, self.events, self.closed, self.reason, self.exists
        self.client.record(LogRead(self.queue, self.start, time.monotonic(), *facts))


class Glancer(Client):
    """Reads a recent job's log without waiting."""

    def __init__(self, scene, jobs):
        super().__init__(scene)
        self.jobs = jobs

    def step(self):
        if recent := self.jobs.sent[-10:]:
            view = View(self, self.jobs.queue, self.random.choice(recent))
            if view.poll():
                view.record("glance")
                self.made_progress(view.start)


class Watcher(Client):
    """Follows the newest job until its end. It gives up after a while, since a log that Redis has
    lost wakes nobody. For the same reason only the start of a round waits for it."""

    wait_ms = FOLLOW_SECONDS * 1000

    def __init__(self, scene, jobs):
        super().__init__(scene)
        self.jobs = jobs
        self.key = None

    def step(self):
        if self.jobs.accepted[-1:] in ([], [self.key]):
            return
        self.key = self.jobs.accepted[-1]
        view = View(self, self.jobs.queue, self.key)
        if view.poll():
            deadline = view.start + FOLLOW_SECONDS
            while view.may_go_on and time.monotonic() < deadline and not self.stopping.is_set():
                self.wait_for_more(view)
            view.record(self.way)
            self.made_progress(math.inf)
        self.jobs.was_followed.set()


class PollWatcher(Watcher):
    way = "polls"

    def wait_for_more(self, view):
        view.poll(self.wait_ms)


class StreamWatcher(Watcher):
    way = "stream"

    def wait_for_more(self, view):
        host = self.random.choice(self.scene.hosts)
        connection = http.client.HTTPConnection(*host, FOLLOW_SECONDS)
        try:
            headers = self.login | {"Last-Event-ID": view.cursor}
            connection.request("GET", f"{view.path}/stream", headers=headers)
            with self.own(connection).getresponse() as response:
                self.follow(view, response)
        except TimeoutError:
            pass
        except (OSError, http.client.HTTPException):
            self.count_failure(time.monotonic(), "stream_cut")
        finally:
            connection.close()
        if view.may_go_on:
            self.stopping.wait(BACK_OFF)

    def follow(self, view, response):
        if response.status not in (200, 204, 503):
            self.record(Surprise(f"{view.path}/stream: {response.status} {response.read()}"))
        view.closed = response.status == 204
        for message in parse_messages(response if response.status == 200 else ()):
            if message.event:
                view.closed, view.reason = message.event == "end", message.data.get("reason")
                return
            if message.data:
                view.add(message.data)
                view.cursor = message.id


def audit_logs(client, jobs):
    """Reads every log of a queue that has drained, and then its history."""
    for key in jobs.sent:
        view = View(client, jobs.queue, key)
        await_none(lambda: not view.poll() and view.path, "could not be read")
        view.record("audit")
    await_none(
        lambda: not read_history(client, jobs.queue) and jobs.queue, "had no history to read"
    )


def read_history(client, queue):
    """Says whether all its requests were answered."""
    start, events, path = time.monotonic(), [], f"/boards/{queue}~/events"
    while (answer := client.call("GET", path)).outcome == OK and answer.json["events"]:
        for event in answer.json["events"]:
            facts = (event["data"][name] for name in ("key", "result", "attempts"))
            events.append(Finish(event["seq"], client.scene.moment(event["time"]), *facts))
        path = answer.json["next"]
    if answer.outcome == OK:
        client.record(HistoryRead(queue, start, time.monotonic(), events))
    return answer.outcome == OK
