"""Each test here runs once for each release."""

import pytest

from harness.releases import RELEASES, built_release, is_in_history


@pytest.fixture(scope="session", params=RELEASES)
def version(request):
    return request.param


@pytest.fixture(scope="session")
def release(version):
    """The release's tree, built."""
    if not is_in_history(RELEASES[version]):
        pytest.skip(f"release {version} ({RELEASES[version]}) is not in this checkout's history")
    return built_release(RELEASES[version])
