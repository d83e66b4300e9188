"""Every test of the protocol's suite that is not about forks passes, through the web server."""

import json
import os
import subprocess

import pytest

from harness import Redis, Stack, as_least_privileged, scratch_dir
from harness.topologies import Cluster

TESTS_WITHOUT_FORKS = 250


def run_suite(folder, url):
    report = scratch_dir() / "report.json"
    subprocess.run(
        ["node_modules/.bin/vitest", "run", "suite.test.mjs", "--testNamePattern=^(?!Fork - )"]
        + ["--testTimeout=30000", "--reporter=json", f"--outputFile={report}"],
        cwd=folder,
        env={**os.environ, "STREAMS_URL": url},
    )
    return json.loads(report.read_text())["testResults"][0]["assertionResults"]


@pytest.mark.parametrize("topology", [Redis, Cluster])
def test_the_suite_passes(npm_folder, running, topology):
    redis = running(topology())
    where = {"redis": redis, "url": as_least_privileged(redis)}
    stack = running(Stack("--allow-origin", "https://example.com", **where))

    results = run_suite(npm_folder, stack.url)

    failures = [
        f"{test['fullName']}: {test['failureMessages'][0][:400]}"
        for test in results
        if test["status"] == "failed"
    ]
    assert not failures, "\n".join(failures)
    assert sum(test["status"] == "passed" for test in results) == TESTS_WITHOUT_FORKS
