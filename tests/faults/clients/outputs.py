"""Clients that keep the outputs of a queue's work, and ask for them."""

from ..history import OK, Output
from .client import Client
from .queues import HOT_KEYS, Consumer


class ReportingConsumer(Consumer):
    """Gives the value that it worked on as the output of most acks. Others have none, or, if it
    does not wait, ride on its next claim."""

    def __init__(self, scene, queue, held):
        super().__init__(scene, queue, held)
        self.finished = []

    def use(self, action, leases, **options):
        chance = self.random.random()
        if action != "ack" or leases != list(self.values):
            return super().use(action, leases, **options)
        if chance < 0.25 and not self.wait_ms:
            self.finished += leases
            return OK
        outputs = {"outputs": list(self.values.values())} if chance > 0.4 else {}
        return super().use(action, leases, **outputs)

    def ask(self, options):
        finished, self.finished = self.finished, []
        if not finished:
            return super().ask(options)
        answer = super().ask(options | {"ack": finished})
        self.note("ack", finished, answer, "acked")
        return answer


class OutputAsker(Client):
    slowness = 2

    def __init__(self, scene, queue, producers):
        super().__init__(scene)
        self.queue = queue
        self.keys = [f"{each.name}/hot{n}" for each in producers for n in range(HOT_KEYS)]

    def step(self):
        key, wait_ms = self.random.choice(self.keys), self.random.choice((None, 200))
        path = f"/queues/{self.queue}/output"
        answer = self.call("GET", path, refusals=(404,), key=key, waitMs=wait_ms)
        if answer.json.get("state") == "done":
            self.record(Output(self.queue, answer.start, answer.end, key, answer.json["output"]))
        if answer.status in (200, 404):
            self.made_progress(answer.start)
