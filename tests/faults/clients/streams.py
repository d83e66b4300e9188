"""A producer of Durable Streams, which numbers its messages so that it can repeat them."""

from ..history import OK, Message
from .client import Client
from .writers import make_batch

JSON = {"Content-Type": "application/json"}
OUT_OF_STEP = 400, 404, 409  # the stream does not know this epoch, exist, or expect this number


class StreamProducer(Client):
    """Repeats a message until it is answered, and sometimes once more. When Redis has lost its
    last one, it makes the stream again and starts a new epoch."""

    slowness = 2

    def __init__(self, scene, board):
        super().__init__(scene)
        self.board = board
        self.path = f"/v1/stream/{board}"
        self.epoch = 0
        self.seq = None  # until the stream has been made

    def step(self):
        if self.seq is None:
            if self.call("PUT", self.path, headers=JSON).outcome == OK:
                self.epoch, self.seq = self.epoch + 1, 0
            return
        write = f"{self.name}.{self.epoch}.{self.seq}"
        batch = make_batch(self.random, write)
        answer = self.call_until_answered(lambda: self.attempt(write, batch))
        if answer.outcome == OK and self.random.random() < 0.1:
            self.attempt(write, batch)
        self.seq = self.seq + 1 if answer.outcome == OK else None

    def attempt(self, write, batch):
        place = {"Producer-Id": self.name, "Producer-Epoch": self.epoch, "Producer-Seq": self.seq}
        answer = self.call("POST", self.path, batch, JSON | place, OUT_OF_STEP)
        results = {200: "stored", 204: "duplicate"} | dict.fromkeys(OUT_OF_STEP, "out of step")
        facts = write, answer.outcome, results.get(answer.status)
        self.record(Message(self.board, answer.start, answer.end, *facts))
        if answer.outcome == OK:
            self.made_progress(answer.start)
        return answer
