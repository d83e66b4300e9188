"""The protocol's own test suite and client, from npm, against Tidings."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

PACKAGES = (
    "@durable-streams/server-conformance-tests@0.3.6",
    "@durable-streams/client@0.2.6",
    "vitest@4.1.12",
    "vite@8.4.6",
    "rolldown@1.6.0",
)
OLDEST_NODE = (20, 19)


@pytest.fixture(scope="session")
def npm_folder():
    """Holds the packages, and copies of this folder's scripts, which can import them from there."""
    version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
    is_recent = tuple(map(int, version.split("."))) >= OLDEST_NODE
    assert is_recent, f"the protocol's suite needs Node {OLDEST_NODE}, and this is {version}"
    folder = ROOT / "build/durable-streams"
    subprocess.run([ROOT / "scripts/npm-install.sh", folder, *PACKAGES], check=True)
    for script in Path(__file__).parent.glob("*.mjs"):
        shutil.copy(script, folder)
    return folder
