"""A release's own API tests, with its harness, its Redis ACL and its nginx configuration."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from outdated import OUTDATED

from harness import PROGRAM

# Those that use the shared stack, and so are of what two hosts must agree on.
ABOUT_STORED_DATA = """board_model held_polls poll retention safe_appends several_boards state
    streams queue_concurrent queue_leases queue_model queue_put queue_storage queue_waiting
    queue_walk"""


def run_suite(release, tmp_path, *arguments, **variables):
    """The ids of the tests that passed, and what each of the others said."""
    report = tmp_path / "report.xml"
    command = [sys.executable, "-m", "pytest", "-q", "-n", "4", f"--junitxml={report}", *arguments]
    variables["PYTHONPATH"] = f"{release / 'tests'}:{Path(__file__).parent}"  # for the plugins
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    run = subprocess.run(command, cwd=release, env=environment, capture_output=True, text=True)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    passed, failed = [], {}
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname').rsplit('.', 1)[-1]}.py::{case.get('name')}"
        if complaints := [each.get("message") for each in case if each.tag in ("failure", "error")]:
            failed[name] = complaints[0][:300]
        elif case.find("skipped") is None:
            passed.append(name)
    return passed, failed


def unexcused(version, failed):
    names = tuple(OUTDATED[version])
    return "\n".join(f"{name}: {why}" for name, why in failed.items() if not name.startswith(names))


def test_they_pass_on_this_build(version, release, tmp_path):
    passed, failed = run_suite(
        release, tmp_path, "-p", "added_waits", "tests/api", TEST_PROGRAM=PROGRAM
    )
    assert not unexcused(version, failed), unexcused(version, failed)
    needless = [
        start for start in OUTDATED[version] if not any(n.startswith(start) for n in failed)
    ]
    assert not needless, "these are listed as outdated, but pass"
    assert len(passed) > 10 * len(failed)


def test_they_pass_over_an_old_and_a_new_host_that_share_a_redis(version, release, tmp_path):
    files = [f"tests/api/test_{name}.py" for name in ABOUT_STORED_DATA.split()]
    passed, failed = run_suite(
        release,
        tmp_path,
        *("-p", "both_builds", *files),
        TEST_PROGRAM=release / "build/tidings",
        OTHER_PROGRAM=PROGRAM,
    )
    assert not unexcused(version, failed), unexcused(version, failed)
    assert len(passed) > 10 * len(failed)
