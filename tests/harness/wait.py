"""Waiting on conditions, so that a loaded machine makes tests slower and never wrong."""

import time

PATIENCE = 30  # seconds; only a failing test waits this long


def wait_until(condition, what=None, timeout=PATIENCE):
    """Returns the first true value of condition(), or fails saying what was awaited."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
