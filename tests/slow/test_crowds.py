"""No crowd takes Redis away from a bystander. `make bench` has the times."""

import pytest

from harness import Redis, crowds
from harness.crowd import unleash

WORKERS = 2
HEADROOM = WORKERS * 32_000_000


@pytest.fixture
def stack(running, private_stack):
    redis = running(Redis("--maxmemory", "150mb"))
    return private_stack("--ttl", "1h", redis=redis, workers=WORKERS)


@pytest.mark.parametrize("crowd", crowds.ALL, ids=lambda crowd: crowd.__name__)
def test_a_crowd_is_served_and_a_bystander_too(stack, crowd):
    effects = unleash(stack.api, stack.redis, crowd(stack.api))

    assert effects.bystander_failures == 0
    assert effects.redis_memory_rise <= HEADROOM
    assert effects.redis_sent_bytes <= 2 * effects.delivered_bytes + 100_000
    if crowd in crowds.SERVED_WHOLE:
        assert effects.outcomes == {200: crowds.SIZE}
    else:
        assert set(effects.outcomes) - {"overloaded"} == {201}
    if crowd in crowds.READING:
        assert effects.delivered_bytes > crowds.SIZE * 100_000
    assert not stack.tidings.logged("redis_down")


def test_equal_large_reads_are_shared(stack):
    effects = unleash(stack.api, stack.redis, crowds.state(stack.api))
    assert effects.redis_sent_bytes < effects.delivered_bytes / 2
