"""Ends what a test run has started, and removes its folders, however the run itself ends.

Servers have sessions of their own, fork twice and overwrite their environment. One thing that all
of them inherit and keep is a resource limit, so the run marks its descendants with a random value
of RLIMIT_LOCKS, which Linux ignores. This file, run as a program, outlives the run and kills them.
"""

import contextlib
import os
import re
import resource
import secrets
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

RLIMIT_LOCKS = 10
FOLDER_VARIABLE = "TEST_RUN_FOLDER"


def run_folder():
    """The folder of this run. The first call, in the run's first process, starts its reaper."""
    if FOLDER_VARIABLE not in os.environ:
        folder, mark = tempfile.mkdtemp(prefix="tidings-"), 2**32 + secrets.randbits(60)
        os.chmod(folder, 0o755)
        command = [sys.executable, "-I", __file__, str(os.getpid()), str(mark), folder]
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet, setsid=True)
        resource.setrlimit(RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))
        os.environ[FOLDER_VARIABLE] = folder
    return Path(os.environ[FOLDER_VARIABLE])


def kill_marked(mark):
    """Returns whether it found any that was not dead already."""
    found = False
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if re.search(rf"^Max file locks +{mark} ", (process / "limits").read_text(), re.M):
                os.kill(int(process.name), signal.SIGKILL)
                found |= "\nState:\tZ" not in (process / "status").read_text()
    return found


def reap(parent, mark, folder):
    while os.getppid() == int(parent):
        time.sleep(0.1)
    while kill_marked(mark):
        time.sleep(0.01)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    reap(*sys.argv[1:])
