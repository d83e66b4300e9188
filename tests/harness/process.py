"""What every server in the harness shares: a port, a folder, a log and a process group."""

import atexit
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil

from .reaper import run_folder
from .wait import PATIENCE, wait_until

ROOT = Path(__file__).resolve().parents[2]

_reservations = []


def free_port():
    """A loopback port that stays ours until this process exits, across restarts of its server.

    The socket stays bound but never listens. Linux then gives the port to nobody who asks for a
    free one, yet lets a server bind it with SO_REUSEADDR.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    return reservation.getsockname()[1]


def scratch_dir():
    """A folder that is removed at exit, short enough for socket paths and open to web servers."""
    path = Path(tempfile.mkdtemp(prefix="", dir=run_folder()))
    path.chmod(0o755)
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_alive(pid):
    """A zombie keeps its sockets open until its last thread has ended."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def live_members(group):
    for pid in psutil.pids():
        with contextlib.suppress(ProcessLookupError):
            if os.getpgid(pid) == group and is_alive(pid):
                yield pid


def is_stopped(pid):
    """Whether a SIGSTOP has taken effect. A process that has ended counts too."""
    try:
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


class Server:
    """Anything with start() and stop(), as a context manager."""

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()


class Process(Server):
    """A program and its children. Subclasses define command() and is_ready()."""

    def __init__(self, log_path, env=None):
        self.log_path = log_path
        self.env = env
        self.process = None
        self._is_paused = False
        log_path.touch()
        atexit.register(self.kill)

    @property
    def pid(self):
        return self.process.pid

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def log(self):
        """All that it has printed, across restarts."""
        return self.log_path.read_text(errors="replace")

    @property
    def is_awake(self):
        return self.is_running and not self._is_paused

    def children(self):
        pids = (child.pid for child in psutil.Process(self.pid).children())
        return sorted(filter(is_alive, pids))

    def start(self, **popen_options):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **popen_options},
                env=self.env,
                start_new_session=True,
            )
        wait_until(lambda: not self.is_running or self.is_ready(), f"{self.command()} to start")
        assert self.is_running, f"{self.command()} exited:\n{self.log()}"
        return self

    def stop(self):
        """Asks it to end, and returns its exit status."""
        if self.process is None:
            return None
        try:
            # A needless SIGCONT hangs a process that is in LeakSanitizer's check at exit.
            if self._is_paused:
                self.resume()
            self.process.terminate()
            return self.wait()
        finally:
            self.kill()

    def wait(self):
        """Waits for it to end, and returns its exit status."""
        return self.process.wait(PATIENCE)

    def kill(self):
        """kill -9, children included."""
        if self.is_running:
            self._signal_group(signal.SIGKILL)
            self.process.wait()
            wait_until(lambda: not any(live_members(self.pid)), "killed processes to end")

    def restart(self):
        self.stop()
        return self.start()

    def pause(self):
        """Returns once all have stopped. Until then, epoll could still report what is sent."""
        self._is_paused = True
        self._signal_group(signal.SIGSTOP)
        if self.is_running:
            wait_until(lambda: all(map(is_stopped, live_members(self.pid))), "processes to stop")

    def resume(self):
        self._is_paused = False
        self._signal_group(signal.SIGCONT)

    @contextlib.contextmanager
    def paused(self):
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def signal(self, number):
        """Signals the first process alone."""
        self.process.send_signal(number)

    def _signal_group(self, number):
        if self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)
