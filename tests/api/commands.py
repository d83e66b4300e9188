"""put, work, export and follow, run as a user would."""

import contextlib
import subprocess
from pathlib import Path

import psutil

from harness import PATIENCE, PROGRAM, Process, scratch_dir, wait_until
from harness.process import is_alive
from harness.tidings import SANITIZER_REPORT, environment

DIRECT = {"no_proxy": "*"}


def tidings(*arguments, input=b"", status=0, env=None, cwd=None):
    """Runs a command to its end. Its `stdout` is bytes, and its `stderr` is text."""
    result = subprocess.run(
        [PROGRAM, *(word if isinstance(word, bytes) else str(word) for word in arguments)],
        input=input if isinstance(input, bytes) else input.encode(),
        env=environment({**DIRECT, **(env or {})}),
        cwd=cwd,
        capture_output=True,
        timeout=PATIENCE,
    )
    result.stderr = result.stderr.decode(errors="replace")
    assert result.returncode == status, result.stderr
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


class Command(Process):
    """One that runs beside the test, in the folder `dir`, with a pipe as its standard input.

    With a `clock`, the tests' build runs on that. What it prints goes to the log, or to `stdout`
    and `stderr`.
    """

    def __init__(self, *arguments, env=None, clock=None, **streams):
        self.arguments, self.dir, self.streams = arguments, scratch_dir(), streams
        self.program = PROGRAM.with_name("tidings-cli-hooked") if clock else PROGRAM
        timing = {"TEST_CLOCK": str(clock.path)} if clock else {}
        super().__init__(self.dir / "log", environment({**DIRECT, **timing, **(env or {})}))

    def command(self):
        return [self.program, *self.arguments]

    def start(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                **{"stdin": subprocess.PIPE, "stdout": log, "stderr": log, **self.streams},
                **dict(env=self.env, cwd=self.dir, start_new_session=True, bufsize=0),
            )
        return self

    def stop(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.pid).children(True) if self.is_running else []:
                child.kill()
        self.kill()
        self.process.stdin.close()
        assert not SANITIZER_REPORT.search(self.log()), self.log()

    def says(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times, f"{text!r} in {self.log_path}")

    @contextlib.contextmanager
    def paused_asleep(self):
        """Paused in the system call in which it sleeps, and not between two such calls."""
        system_call = Path(f"/proc/{self.pid}/syscall")  # with its arguments and its caller

        def is_caught():
            self.resume()
            call = system_call.read_text()
            if psutil.Process(self.pid).status() != psutil.STATUS_SLEEPING:
                return False
            self.pause()
            return system_call.read_text() == call

        wait_until(is_caught, "it to be paused in its sleep")
        yield
        self.resume()

    def status(self):
        return self.process.wait(PATIENCE)

    def read(self, name):
        """A file in its folder, once a whole line is in it."""
        path = self.dir / name
        wait_until(lambda: path.exists() and path.read_text().endswith("\n"), f"{path}")
        return path.read_text()

    def peak_memory(self):
        with open(f"/proc/{self.pid}/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if "VmHWM" in line)


def url_of(q, through=None):
    return (f"http://127.0.0.1:{through.port}" if through else q.stack.url) + q.path


def wait_until_gone(*pids):
    wait_until(lambda: not any(is_alive(int(pid)) for pid in pids), f"processes {pids} to end")
