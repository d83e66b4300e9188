"""The manual's Redis user: what it may do, and what is said when a right is missing."""

import pytest
from boards import LONG_WAIT, append

from harness import Redis, run_tidings, wait_until
from harness.acl import as_least_privileged

ITEM = {"key": "a", "value": 1}


@pytest.fixture(scope="module")
def refusal():
    """Gives Redis's reason for denying a command to that user, without running it; or None."""
    with Redis() as redis:
        as_least_privileged(redis)

        def dry_run(command):
            answer = redis.client.execute_command("ACL", "DRYRUN", "tidings", *command.split())
            return None if answer == "OK" else answer

        yield dry_run


@pytest.mark.parametrize(
    "command",
    [
        "PERSIST kanbo:a",
        "LMOVE kanbo:a kanbo:b LEFT RIGHT",
        "SADD kanbo:a x",
        "WAIT 1 1",
        "INFO",
        "SELECT 1",
        "ASKING",
    ],
)
def test_the_user_may(refusal, command):
    assert not refusal(command)


def test_the_user_may_not_reach_beyond_its_keys(refusal):
    commands = """
        FLUSHALL, FLUSHDB, KEYS *, RANDOMKEY, SWAPDB 0 1, MOVE kanbo:a 1, COPY kanbo:a kanbo:b DB 1,
        MIGRATE h 1 kanbo:a 0 1, RESTORE kanbo:a 0 x, SORT kanbo:a, SORT_RO kanbo:a, CONFIG SET a b,
        CONFIG GET a, SCRIPT FLUSH, SCRIPT KILL, SCRIPT DEBUG YES, FUNCTION FLUSH, FUNCTION LOAD x,
        FCALL f 0, DEBUG JMAP, MONITOR, SHUTDOWN, REPLICAOF NO ONE, SAVE, ACL LIST, MODULE LIST,
        CLIENT KILL x, CLIENT LIST, CLIENT PAUSE 1, CLIENT TRACKING ON, CLUSTER RESET, PSUBSCRIBE *,
        PUBSUB CHANNELS, GET other, DEL other, RENAME kanbo:a other, SUNIONSTORE kanbo:a other,
        PUBLISH other x, SUBSCRIBE other
    """
    assert [command.strip() for command in commands.split(",") if not refusal(command)] == []


@pytest.fixture
def redis(running):
    return running(Redis())


@pytest.fixture
def stack_without(redis, private_stack):
    def start(rules, *flags):
        url = as_least_privileged(redis, *rules.split())
        return private_stack(*flags, redis=redis, url=url, workers=1)

    return start


def expect_named(stack, reply, right):
    assert reply.status >= 500 and right in reply["detail"], reply.text
    assert any(right in line.split("event=")[1] for line in stack.tidings.log().splitlines())


def expect_check_to_name(stack, right):
    checked = run_tidings("check", "--open", "--redis", stack.redis_url)
    assert checked.returncode == 1 and right in checked.stdout


@pytest.mark.parametrize(
    "command, path",
    [
        ("time", "/boards/57/events"),
        ("lindex", "/boards/57/events"),
        ("rpush", "/boards/57/events"),
        ("mset", "/boards/57/events"),
        ("hlen", "/boards/57/state"),
        ("hmget", "/queues/jobs/items"),
        ("zadd", "/queues/jobs/items"),
        ("evalsha", "/queues/jobs/items"),
    ],
)
def test_a_command_that_a_write_lacks_is_named(stack_without, command, path):
    stack = stack_without(f"-{command}")
    expect_named(stack, stack.api.post(path, ITEM), command)
    expect_check_to_name(stack, f"+{command}")


@pytest.mark.parametrize(
    "command, path", [("lindex", "/boards/57/events"), ("scan", "/boards"), ("ping", "/healthz")]
)
def test_a_command_that_a_read_lacks_is_named(stack_without, command, path):
    stack = stack_without(f"-{command}")
    expect_named(stack, stack.api.get(path), command)
    expect_check_to_name(stack, f"+{command}")


@pytest.mark.parametrize("allowed", ["~other:*", "~kanbo:*-meta ~kanbo:*-absent"])
def test_denied_keys_are_named(stack_without, allowed):
    stack = stack_without(f"resetkeys {allowed}")
    expect_named(stack, stack.api.post("/queues/jobs/items", ITEM), "~kanbo:queue-jobs-*")
    expect_check_to_name(stack, "~kanbo:*")


def test_a_denied_channel_is_named(stack_without):
    stack = stack_without("resetchannels")
    held = stack.api.send("GET", "/boards/57/events", waitMs=LONG_WAIT)
    wait_until(lambda: "&kanbo:board-57" in stack.tidings.log(), "the channel to be named")
    append(stack.api, "57", {})
    assert len(held.reply().expect(200)["events"]) == 1
    expect_check_to_name(stack, "&kanbo:*")


def expect_to_need_persist(stack, redis, write):
    before = redis.contents()
    reply = write()
    reply.problem(503, "unavailable", "nothing was written")
    expect_named(stack, reply, "+persist")
    expect_check_to_name(stack, "+persist")
    assert redis.contents() == before
    as_least_privileged(redis)
    assert write().status < 300


@pytest.mark.parametrize("route", ["events", "state"])
def test_without_persist_a_board_that_is_to_last_again_is_left_whole(redis, stack_without, route):
    forgetful = stack_without("-persist", "--forget", "*=1h")
    forgetful.api.post("/boards/57/state", {"key": "old", "value": 1}).expect(201)
    stack = stack_without("-persist")
    append(stack.api, "other", {})
    once = {"Idempotency-Key": "k"}
    expect_to_need_persist(
        stack, redis, lambda: stack.api.post(f"/boards/57/{route}", ITEM, headers=once)
    )
    assert redis.client.pttl("kanbo:board-57-state") == -1


@pytest.mark.parametrize("command", ["set", "pexpireat"])
def test_without_a_right_that_its_expiry_needs_a_finite_board_is_left_whole(
    redis, stack_without, command
):
    api = stack_without("").api
    api.put("/boards/57", {"ttlMs": 60_000}).expect(201)
    before = redis.contents()
    as_least_privileged(redis, f"-{command}")
    for reply in (api.post("/boards/57/events", {}), api.put("/boards/58", {"ttlMs": 60_000})):
        reply.problem(503, "unavailable", f"+{command}")
    assert redis.contents() == before


def test_without_persist_a_drained_queue_is_left_whole(redis, stack_without):
    stack = stack_without("-persist", "--forget", "*=1h")
    stack.api.post("/queues/jobs/items", ITEM)
    stack.api.post("/queues/jobs/take", {}).expect(200)
    assert redis.client.pttl("kanbo:queue-jobs-meta") > 0
    expect_to_need_persist(stack, redis, lambda: stack.api.post("/queues/jobs/items", ITEM))
    assert redis.client.pttl("kanbo:queue-jobs-meta") == -1
