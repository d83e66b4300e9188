"""A Redis that is busy is not reported as down."""

import contextlib
import time

from harness import Redis, Relay, run_tidings, wait_until

from boards import append, data, numbered, poll
from outages import NO_RECHECKS, TRACED, Waiters, expect_refusal


@contextlib.contextmanager
def foreign_script(redis, threshold_ms):
    """Redis says nothing for `threshold_ms`, and then BUSY."""
    redis.client.config_set("busy-reply-threshold", threshold_ms)
    runner = redis.client.connection_pool.get_connection("eval")
    runner.send_command("EVAL", "while true do end", 0)
    yield
    redis.client.script_kill()


def is_busy(api):
    return api.get("/healthz").expect(200, ok=True).json.get("busy")


def test_a_foreign_script_gives_overloaded_and_nothing_is_stored(private_stack):
    stack = private_stack(*NO_RECHECKS, *TRACED, workers=1)
    waiters = Waiters(stack, "58", "jobs").at_rest()
    append(stack.api, "57", {"n": 0})
    with foreign_script(stack.redis, 10):
        wait_until(lambda: is_busy(stack.api), "/healthz to say busy")
        expect_refusal(stack.api.post("/boards/57/events", {}), "overloaded", "BUSY")
        expect_refusal(stack.api.get("/boards/57/events"), "overloaded", "BUSY")
        said = run_tidings("check", "--open", "--redis", stack.redis.url).stdout
        assert "too busy" in said and "unreachable" not in said
    wait_until(lambda: not is_busy(stack.api), "/healthz to be calm")
    append(stack.api, "57", {"n": 1}).expect(201, seq=1)
    waiters.expect_to_wake()
    assert stack.tidings.logged("redis_busy") and not stack.tidings.logged("redis_down")


def test_a_redis_too_busy_to_select_the_database_is_not_down(running, private_stack):
    redis = running(Redis())
    with foreign_script(redis, 10):
        stack = private_stack(redis=redis, url=redis.url + "/2", workers=1)
        expect_refusal(stack.api.post("/boards/57/events", {}), "overloaded", "BUSY")
        assert is_busy(stack.api)
    wait_until(lambda: not is_busy(stack.api), "/healthz to be calm")
    assert not stack.tidings.logged("redis_down")


def test_the_silence_before_redis_says_busy_is_not_logged_as_an_outage(private_stack):
    stack = private_stack(workers=1)
    append(stack.api, "57", {})
    with stack.redis.paused():
        wait_until(lambda: stack.tidings.logged("redis_silent"), "the silence to be logged")
        assert not stack.tidings.logged("redis_down")
        wait_until(lambda: stack.tidings.logged("redis_down"), "a longer one to be an outage")


class Trickle(Relay):
    """While `is_slow`, replies come a byte at a time, ten a second."""

    is_slow = False

    def rewrite(self, reply):
        while self.is_slow and reply:
            self.links[0].client.sendall(reply[:1])
            reply = reply[1:]
            time.sleep(0.1)
        return reply


def test_a_redis_that_answers_too_slowly_gives_overloaded(running, private_stack):
    redis = running(Redis())
    relay = running(Trickle(redis.port))
    stack = private_stack(redis=redis, url=f"redis://127.0.0.1:{relay.port}", workers=1)
    append(stack.api, "57", numbered(9))
    relay.is_slow = True
    slow = stack.api.send("GET", "/boards/57/events")
    wait_until(lambda: relay.links[0].sent.count(b"EVALSHA") > 1, "the read to be sent")
    assert is_busy(stack.api)
    expect_refusal(slow.reply(), "overloaded", "too slowly")
    relay.is_slow = False
    assert data(poll(stack.api, "57")) == numbered(9)
    assert not stack.tidings.logged("redis_down")
