import subprocess

import pytest

from browser.conftest import *  # noqa: F401, F403
from harness import ROOT, scratch_dir

from .node import ClockControl, Project

PINNED = (
    "htmx.org@2.0.4",
    "htmx-ext-sse@2.2.2",
    "@hotwired/turbo@8.0.12",
    "eventsource@2.0.2",
    "event-source-polyfill@1.0.31",
    "standardwebhooks@1.0.0",
    "vite@5.4.11",
    "typescript@5.7.2",
    "react@18.3.1",
    "react-dom@18.3.1",
    "@types/react@18.3.12",
    "@types/react-dom@18.3.1",
)


@pytest.fixture(scope="session")
def npm_modules():
    """The folder with the pinned packages, which the sites serve at /npm/."""
    folder = ROOT / "build/npm-tests"
    subprocess.run([ROOT / "scripts/npm-install.sh", folder, *PINNED], check=True)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def project():
    """A project outside the checkout that has installed the tarball of `make npm`."""
    made = Project(scratch_dir())
    tarball = made.call(ROOT / "scripts/npm-pack.sh", made.dir).strip()
    (made.dir / "package.json").write_text('{"type": "module", "private": true}')
    made.call("npm", "install", "--offline", "--no-audit", "--no-fund", tarball)
    return made


@pytest.fixture
def node(project, site, new_name, running):
    """node(script, **constants) runs a script to its end. It has `url`, and fresh names a, b, c.

    With on=timed_site(), it can call elapse().
    """

    def run(script, on=site, **constants):
        names = {letter: new_name(letter) for letter in "abc"}
        if on.clock:
            constants["clockUrl"] = running(ClockControl(on.clock)).url
        return project.run(script, **{"url": on.url, **names, **constants})

    return run
