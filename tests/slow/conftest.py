"""`release` is each earlier release in turn, built from git."""

import pytest

from upgrade.release import COMMITS, Release, is_in_history


@pytest.fixture(scope="session", params=COMMITS)
def release(request):
    if not is_in_history(COMMITS[request.param]):
        pytest.skip(f"release {request.param} is not in the git history")
    return Release(COMMITS[request.param])
