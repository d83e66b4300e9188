"""What the other tests take for granted."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness import PATIENCE, PROGRAM, ROOT, wait_until
from harness.process import is_alive
from harness.reaper import FOLDER_VARIABLE

A_RUN = """
import subprocess, sys
from harness import Stack
stack = Stack().start()
stack.redis.pause()
daemon = subprocess.check_output(["sh", "-c", "env -i setsid sleep 600 >&- & echo $!"], text=True)
print(stack.dir.parent, daemon, end="", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_an_interrupted_run_leaves_no_process_and_no_folder(number):
    env = {name: value for name, value in os.environ.items() if name != FOLDER_VARIABLE}
    with subprocess.Popen(
        [sys.executable, "-c", A_RUN],
        **dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True),
        **dict(env=env, cwd=ROOT / "tests"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` would ignore it
    ) as run:
        folder, daemon = run.stdout.readline().split()
        started = psutil.Process(run.pid).children(recursive=True)
        assert {"redis-server", "tidings", "nginx"} <= {each.name() for each in started}
        os.killpg(run.pid, number)
        run.wait(PATIENCE)
    pids = [int(daemon), *(each.pid for each in started)]
    wait_until(lambda: not any(map(is_alive, pids)), "all that it started to end")
    assert not Path(folder).exists()


@pytest.mark.parametrize("name", ["tidings", "tidings-cli"])
def test_only_the_tests_build_has_the_hooks(name):
    assert b"TEST_CLOCK" in PROGRAM.with_name(f"{name}-hooked").read_bytes()
    assert not re.findall(rb"TEST_CLOCK|TEST_POINTS", PROGRAM.with_name(name).read_bytes())
