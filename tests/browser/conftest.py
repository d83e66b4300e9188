import pytest

from .chromium import Chromium
from .website import SECRET, Site, SlowClock


@pytest.fixture(scope="session")
def chromium():
    with Chromium() as browser:
        yield browser


@pytest.fixture
def visit(chromium, running):
    """visit(url) opens a window, whose time is that of clock.js.

    An uncaught exception or a CSP breach in any window fails the test.
    It asks for `running` so that the windows close before the servers stop.
    """
    yield lambda url, kind="window": chromium.open(kind).take_clock().visit(url)
    errors = chromium.errors()
    chromium.close_windows()
    assert errors == []


@pytest.fixture(scope="session")
def site():
    """An open site that tests share: use fresh names on it, and never break it."""
    with Site("--ttl", "1h", "--retain", "brief-*=1s") as shared:
        yield shared


@pytest.fixture(scope="session")
def locked_site():
    """Likewise, but it wants tokens. Its `api` has an admin's."""
    with Site("--ttl", "1h", "--public-read", "public-*", secret=SECRET) as shared:
        yield shared


@pytest.fixture
def private_site(running):
    """private_site(*flags, **options) starts a Site that the test is free to break.

    It has one worker, so that /healthz speaks for all of it.
    """
    return lambda *flags, **options: running(Site("--ttl", "1h", *flags, workers=1, **options))


@pytest.fixture
def timed_site(private_site, running):
    """Likewise, but leases, tokens and keys end only when the test advances its `clock`."""
    return lambda *flags, **options: private_site(*flags, clock=running(SlowClock()), **options)
