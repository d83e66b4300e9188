"""The clients of one round. Each has a thread, and a random sequence that the seed fixes."""

from ..history import REVOCATIONS, Board
from .finite import Author, FiniteReader, Shelf
from .groups import GroupProducer, JobProducer
from .logs import AttemptLimiter, Canceller, Deserter, Jobs, LogProducer, LogWorker
from .members import PollingMember, Prober, Revoker, StreamingMember
from .outputs import OutputAsker, ReportingConsumer
from .presence import PresenceReader, Visitor
from .queues import SHORT_LEASE_MS, Collector, Consumer, KeyedProducer, Producer
from .readers import Gleaner, Poller, Revisitor, Scroller, StateReader, Streamer
from .schedules import Scheduler
from .streams import StreamProducer
from .upkeep import CarelessConsumer, Keeper, Limiter, Redriver, Taker, Timekeeper
from .watchers import Glancer, PollWatcher, StreamWatcher
from .writers import Broadcaster, Clearer, Eraser, Writer

SMALL_EVENTS = 40
BRIEF_TTL = 1
QUEUE_LIMITS = {"rate": {"max": 8, "perMs": 500}, "maxLeased": 5}
GROUP_LIMITS = {"perGroup": {"rate": {"max": 4, "perMs": 500}, "maxLeased": 2}}
TIME_LIMITS = {"timeoutMs": SHORT_LEASE_MS // 2}

RETENTION_FLAGS = (
    *("--max-board-bytes", "1G"),
    *("--retain", "whole-*=1h,1000000"),
    *("--retain", f"small-*=1h,{SMALL_EVENTS}"),
    *("--retain", f"brief-*={BRIEF_TTL}s"),
    *("--retain", "finite-*=100ms,4"),  # which finite boards must ignore
    *("--max-attempts", "1000"),
)


class Workload:
    """`sources` are stopped when the round settles; `readers` must then reach their boards' heads,
    and the other clients drain the queues."""

    def __init__(self, scene):
        self.scene = scene
        self.boards, self.queues, self.sources, self.readers = [], [], [], []
        self.shelf = Shelf(f"finite-{scene.seed}")
        log, state, small, brief = self._add_boards()
        self._add_readers(log, state, small, brief)
        self._add_cleared_board()
        versioned = self._add_queues()
        self._add_kept_queue()
        self.sources.append(Broadcaster(scene, [log, small]))
        self._add_outputs(versioned)
        self._add_limited_queue("limited", Producer, QUEUE_LIMITS)
        self._add_limited_queue("grouped", GroupProducer, GROUP_LIMITS)
        self._add_limited_queue("jobs", JobProducer, {})  # pauses give its groups backlogs
        self._add_collecting_queue()
        self._add_schedules()
        self._add_logged_queues()
        self._add_presence()
        self._add_stream()
        self._add_erased_board()
        self._add_members()
        self.sources += [Author(scene, self.shelf), FiniteReader(scene, self.shelf)]

    @property
    def names(self):
        """Of all that lasts the whole round, and lives on one shard."""
        queues = [*self.queues, self.schedules, *(jobs.queue for jobs in self.logged)]
        return [board.name for board in self.boards] + queues + [REVOCATIONS]

    def _board(self, prefix, **facts):
        self.boards.append(Board(f"{prefix}-{self.scene.seed}", **facts))
        return self.boards[-1].name

    def _queue(self, word):
        self.queues.append(f"queue-{word}-{self.scene.seed}")
        return self.queues[-1]

    def _add_boards(self):
        """Two that keep everything, one that is trimmed, and one that expires."""
        scene = self.scene
        log, state = self._board("whole-log"), self._board("whole-state", written_by="state")
        small = self._board("small", max_events=SMALL_EVENTS)
        brief = self._board("brief", ttl=BRIEF_TTL)
        self.sources += [
            Writer(scene, log, keyed=True),
            Writer(scene, log),
            Writer(scene, state, route="state", keyed=True),
            Writer(scene, state, route="state", guarded=True),
            Writer(scene, small, keyed=True),
            Writer(scene, small),
            Writer(scene, brief, keyed=True, nap=1.5 * BRIEF_TTL),
            StateReader(scene, state),
            *(Revisitor(scene, board) for board in (log, state, small, brief)),
        ]
        return log, state, small, brief

    def _add_readers(self, log, state, small, brief):
        scene = self.scene
        self.readers += [
            Poller(scene, [log]),
            Poller(scene, [log], rewinds=True),
            Poller(scene, [log], nap=2),
            Poller(scene, [log], held=True),
            Poller(scene, [state], held=True, rewinds=True),
            Poller(scene, [state], nap=2),
            Poller(scene, [small], nap=1),
            Poller(scene, [brief], nap=3 * BRIEF_TTL),
            Poller(scene, [log, small, brief], held=True),
            Streamer(scene, [log]),
            Streamer(scene, [state, small, brief]),
        ]

    def _add_cleared_board(self):
        scene, board = self.scene, self._board("whole-cleared")
        self.sources += [Writer(scene, board, keyed=True), Clearer(scene, board)]
        self.sources.append(Revisitor(scene, board))
        self.readers.append(Gleaner(scene, board))

    def _add_erased_board(self):
        scene, board = self.scene, self._board("whole-erased", written_by="erasures")
        self.sources += [Writer(scene, board, keyed=True), Eraser(scene, board)]
        self.sources += [Revisitor(scene, board), Scroller(scene, board)]
        self.readers += [Poller(scene, [board], held=True, rewinds=True), Streamer(scene, [board])]

    def _add_members(self):
        scene = self.scene
        revoker = Revoker(scene, self._board("whole-members"))
        self.sources.append(revoker)
        Prober(scene, revoker)  # it goes on while the round settles, and so after the last fault
        self.readers += [kind(scene, revoker) for kind in (PollingMember, StreamingMember) * 2]

    def _add_queues(self):
        scene, plain, versioned = self.scene, self._queue("plain"), self._queue("versioned")
        self.sources += [Producer(scene, plain), Producer(scene, plain)]
        for kind in (Producer, KeyedProducer):
            self.sources.append(kind(scene, versioned, versioned=True))
        for held in (True, False):
            Consumer(scene, plain, held)
            ReportingConsumer(scene, versioned, held)
        return versioned

    def _add_kept_queue(self):
        """Takes and deletes excuse much, so they have a queue of their own."""
        scene, queue = self.scene, self._queue("kept")
        producer = Producer(scene, queue)
        self.sources += [producer, Taker(scene, queue)]
        CarelessConsumer(scene, queue, held=False)
        Keeper(scene, queue, producer)

    def _add_outputs(self, queue):
        producers = [each for each in self.sources if getattr(each, "queue", None) == queue]
        self.sources.append(OutputAsker(self.scene, queue, producers))

    def _add_limited_queue(self, word, producer, limits):
        scene, queue = self.scene, self._queue(word)
        self.sources.append(producer(scene, queue))
        Limiter(scene, queue, limits)
        for held in (True, False):
            Consumer(scene, queue, held).duty = None  # it may be paused

    def _add_failing_work(self, queue):
        """Leases that end in every way: ack, retry, release, giving up, expiry and timeout."""
        Consumer(self.scene, queue, held=True)
        CarelessConsumer(self.scene, queue, held=False)
        Timekeeper(self.scene, queue, TIME_LIMITS)

    def _add_collecting_queue(self):
        scene, queue = self.scene, self._queue("collecting")
        self.sources.append(Collector(scene, queue))
        self._add_failing_work(queue)
        Redriver(scene, queue)

    def _add_schedules(self):
        """Their queue is not among `queues`, since it never drains."""
        self.schedules = f"queue-schedules-{self.scene.seed}"
        self.sources += [Scheduler(self.scene, self.schedules) for _ in range(2)]
        self._add_failing_work(self.schedules)

    def _add_logged_queues(self):
        """They are not among `queues`, since their dead items stay."""
        scene, words = self.scene, ("logged", "polled", "streamed")
        self.logged = busy, *deserted = [Jobs(f"queue-{word}-{scene.seed}") for word in words]
        self.sources += [LogProducer(scene, busy), Canceller(scene, busy), Glancer(scene, busy)]
        AttemptLimiter(scene, busy.queue, {"maxAttempts": 2})
        for held in (True, False):
            LogWorker(scene, busy.queue, held)
        for watcher, jobs in zip((PollWatcher, StreamWatcher), deserted):
            Deserter(scene, jobs)
            watcher(scene, jobs)
            watcher(scene, busy)

    def _add_presence(self):
        scene, board = self.scene, self._board("whole-presence", written_by="presence")
        self.sources += [Visitor(scene, board), StateReader(scene, board)]
        self.presence_reader = PresenceReader(scene, board)
        self.readers.append(self.presence_reader)

    def _add_stream(self):
        scene, board = self.scene, self._board("stream", written_by="producers")
        self.sources.append(StreamProducer(scene, board))
        self.readers.append(Poller(scene, [board], held=True, rewinds=True))
