"""`site` is this build on a fresh copy of a recording, whose clock stands at its moment."""

import json

import pytest

from harness import Clock, Stack, as_least_privileged
from harness.acl import refusals

from . import snapshot
from .scene import FLAGS, FORGET_FLAGS, IDLE_MS, LAYOUTS, RECORDINGS, SECRET, is_since

START_UP_MS = 500  # for a worker to find a cluster's masters


def pytest_configure(config):
    config.addinivalue_line("markers", "since(release): the first release that had this")


def pytest_generate_tests(metafunc):
    if "recording" not in metafunc.fixturenames:
        return
    mark = metafunc.definition.get_closest_marker("since")
    names = sorted(path.stem for path in RECORDINGS.glob("*.json"))
    names = [name for name in names if not mark or is_since(mark.args[0], name.split("-")[0])]
    assert names, f"no recording for {metafunc.function.__name__}"
    metafunc.parametrize("recording", names, indirect=True)


def read_recording(name):
    release, layout = name.split("-")
    facts = json.loads((RECORDINGS / f"{name}.json").read_text())
    return {"release": release, "layout": layout, **facts}


@pytest.fixture
def recording(request):
    return read_recording(request.param)


class Site:
    """A stack that opens one recording after another. `given` is what that release gave out."""

    def __init__(self, stack):
        self.stack, self.clock, self.anyone = stack, stack.clock, stack.api

    def open(self, recording):
        self.given, taken_ms = recording["given"], recording["takenMs"]
        self.written_ms = taken_ms - IDLE_MS
        self.api = self.bearer("admin")
        self.stack.tidings.stop()  # Its clock may not run back, and it must meet the keys anew.
        self.clock.shift(taken_ms - START_UP_MS - self.clock.now_ms)
        snapshot.restore(self.stack.redis, recording["keys"], taken_ms)
        self.stack.tidings.start()
        self.clock.run(START_UP_MS)

    def bearer(self, scope):
        return self.anyone.with_token(self.given[f"token {scope}"])

    def go_to(self, ms):
        """Moves on to this long after the release made its writes."""
        assert self.written_ms + ms >= self.clock.now_ms
        self.clock.advance(self.written_ms + ms - self.clock.now_ms)


def site_on(layout):
    clock = Clock()
    with LAYOUTS[layout](clock=clock) as redis:
        options = {"redis": redis, "url": as_least_privileged(redis), "clock": clock}
        with Stack(*FLAGS, *FORGET_FLAGS, secret=SECRET, **options) as stack:
            yield Site(stack)
        assert not refusals(redis)


@pytest.fixture(scope="session")
def single_site():
    yield from site_on("single")


@pytest.fixture(scope="session")
def cluster_site():
    yield from site_on("cluster")


@pytest.fixture
def site(request, recording):
    site = request.getfixturevalue(f"{recording['layout']}_site")
    site.open(recording)
    yield site
    site.stack.tidings.check_log()
