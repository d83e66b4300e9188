"""The program under test: a supervisor with its workers, or one of its other commands."""

import os
import re
import signal
import subprocess

from .hooks import Hooks
from .process import ROOT, Process, is_alive, scratch_dir
from .wait import PATIENCE, wait_until

PROGRAM = ROOT / os.environ.get("TEST_PROGRAM", "build/tidings")

HOOKED_PROGRAM = PROGRAM.with_name("tidings-hooked")

IS_SANITIZED = PROGRAM.parent.name == "sanitize"

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
WORKER_DEATH = re.compile(r"event=worker_died\b.*?\bpid=(\d+)")


def environment(extra=None):
    """Ours, less any TIDINGS_ variables that the person running the tests has set."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TIDINGS_")}
    return {"UBSAN_OPTIONS": "print_stacktrace=1", **inherited, **(extra or {})}


def run_tidings(*arguments, env=None, wrapper=()):
    """Runs a command that ends by itself, such as `check`, and returns its CompletedProcess."""
    result = subprocess.run(
        [str(word) for word in (*wrapper, PROGRAM, *arguments)],
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PATIENCE,
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


class Tidings(Process):
    """`tidings serve` with these flags, on the four unix sockets that the web configs expect.

    `wrapper` is a command to run it under, such as ("prlimit", "--nofile=200"). With a `clock`,
    or with hooked=True, the tests' build runs in place of `program`, and reports to `hooks`.
    """

    def __init__(
        self,
        *flags,
        env=None,
        wrapper=(),
        socket_mode="0666",
        program=PROGRAM,
        clock=None,
        hooked=False,
    ):
        self.program = program
        self.dir = scratch_dir()
        self.clock = clock
        if clock or hooked:
            assert HOOKED_PROGRAM.exists(), "run `make test-programs` first"
            self.program, self.hooks = HOOKED_PROGRAM, Hooks(self.dir, clock)
            env = {**self.hooks.env, **(env or {})}
        self.sockets = [self.dir / f"tidings-{n}.sock" for n in (1, 2, 3, 4)]
        self.flags = ["--socket-mode", socket_mode, *flags] if socket_mode else list(flags)
        self.wrapper = wrapper
        self.killed_workers = set()
        self._starts_logged = 0
        super().__init__(self.dir / "tidings.log", environment(env))

    def command(self):
        listen = [word for path in self.sockets for word in ("--listen", f"unix:{path}")]
        return [*self.wrapper, self.program, "serve", *listen, *self.flags]

    def start(self, **popen_options):
        self._starts_logged = len(self.logged("serving"))
        return super().start(**popen_options)

    def is_ready(self):
        return len(self.logged("serving")) > self._starts_logged

    def stop(self):
        status = super().stop()
        self.check_log()
        return status

    def wait(self):
        def has_ended():
            self.clock.shift(10)  # A worker drains on a timer.
            return not self.is_running

        if self.clock and self.is_running:
            wait_until(has_ended, "Tidings to end")
        return super().wait()

    def workers(self):
        return self.children()

    def reload(self):
        """Sends SIGHUP and waits for the new workers. The old ones may still be draining."""
        old = set(self.workers())
        self.signal(signal.SIGHUP)
        return wait_until(lambda: set(self.workers()) - old, "new workers")

    def kill_worker(self, pid, number=signal.SIGKILL):
        """Kills a worker on purpose, which check_log() then excuses."""
        self.killed_workers.add(pid)
        os.kill(pid, number)
        wait_until(lambda: not is_alive(pid), f"worker {pid} to end")

    def logged(self, event):
        """The log's lines for one kind of event."""
        return [line for line in self.log().splitlines() if f"event={event}" in line.split()]

    def check_log(self):
        """Fails on a sanitizer's report, or on the death of a worker that nobody killed."""
        log = self.log()
        deaths = {int(pid) for pid in WORKER_DEATH.findall(log)} - self.killed_workers
        assert not SANITIZER_REPORT.search(log), f"a sanitizer reported:\n{log[-8000:]}"
        assert not deaths, f"workers {deaths} died:\n{log[-8000:]}"
