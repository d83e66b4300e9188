"""A master and a replica, watched by three sentinels."""

import contextlib

import pytest

from harness import Clock, Redis, wait_until
from harness.topologies import Sentinel, Sentinels, is_master, url_of

from boards import append, data, expect_reload, head, numbered, poll
from outages import FAILOVER_MS, NO_RECHECKS, REFUSAL_MS, RETURN_MS, Waiters, channels
from outages import expect_healthy_after, expect_refusal


@pytest.fixture
def stack_on(private_stack):
    """A stack on a test's clock, which has found the master. The sentinels keep real time."""

    def start(group, url=None):
        stack = private_stack(*NO_RECHECKS, redis=group, url=url, clock=Clock())
        expect_healthy_after(stack, RETURN_MS)
        return stack

    return start


def tidings_clients(node):
    """Connections that are neither a sentinel's, nor replication, nor this test's own.

    One that has sent no command may be a sentinel's that has yet to give its name."""
    own = str(node.client.client_id())
    return [
        client
        for client in node.client.client_list()
        if not client["name"] and client["flags"] in "NP" and client["id"] != own
        if client["cmd"] != "NULL"
    ]


@pytest.mark.failover
@pytest.mark.parametrize("fault", ["kill", "pause"])
def test_the_replica_takes_over_from_a_dead_master(running, stack_on, fault):
    group = running(Sentinels(password="hunter2 data", sentinel_password="hunter2 watch"))
    stack = stack_on(group)
    append(stack.api, "57", {"n": 0})
    waiters = Waiters(stack, "57", "jobs").at_rest()
    old, new = group.master, group.replica
    group.wait_for_replicas()

    getattr(old, fault)()
    stack.clock.run(FAILOVER_MS)
    wait_until(lambda: group.master is new, "the promotion")
    expect_healthy_after(stack, FAILOVER_MS)
    assert len(channels(new)) == 2
    waiters.expect_to_wake()
    assert data(poll(stack.api, "57")) == [{"n": 0}, {"wake": "up"}]
    assert stack.tidings.logged("redis_failover") and "hunter2" not in stack.tidings.log()


@pytest.mark.failover
def test_a_replaced_master_that_still_takes_writes_gets_none(running, stack_on):
    group = running(Sentinels())
    stack = stack_on(group)
    append(stack.api, "57", {"n": 0})
    group.wait_for_replicas()
    old = group.master
    old.client.execute_command("ACL SETUSER default -slaveof -replicaof")  # so it never learns

    new = group.fail_over()
    stack.clock.run(FAILOVER_MS)
    assert not tidings_clients(old)
    for n in range(1, 10):
        append(stack.api, "57", {"n": n})
    assert is_master(old)
    assert [node.client.get("kanbo:board-57-seq") for node in (old, new)] == ["1", "10"]


@pytest.mark.failover
def test_a_reader_who_saw_what_the_failover_lost_is_told_to_reload(running, stack_on):
    group = running(Sentinels())
    stack = stack_on(group)
    append(stack.api, "57", {"n": 0})
    group.wait_for_replicas()
    old, new = group.master, group.replica
    new.client.config_set("masterauth", "wrong")
    old.client.client_kill_filter(_type="slave")
    append(stack.api, "57", {"n": "lost"})
    cursor = head(stack.api, "57")

    old.kill()
    wait_until(lambda: group.master is new, "the promotion")
    expect_healthy_after(stack, FAILOVER_MS)
    append(stack.api, "57", {"n": 1})
    assert data(poll(stack.api, "57")) == numbered(2)
    expect_reload(poll(stack.api, "57", from_=cursor), "reset")


def test_one_sentinel_is_enough_to_start_and_none_to_go_on(running, stack_on):
    group = running(Sentinels(is_eager=False, password="hunter2"))
    dead, hung, last = group.sentinels
    dead.kill()
    hung.pause()
    stack = stack_on(group, url=group.url + "/2")
    append(stack.api, "57", {"n": 0})

    hung.kill()
    last.kill()
    stack.clock.run(REFUSAL_MS)
    assert stack.tidings.logged("sentinels_down")
    append(stack.api, "57", {"n": 1}).expect(201, seq=1)
    assert list(group.nodes[0].client.info("keyspace")) == ["db2"]


@pytest.mark.failover
def test_a_failover_is_followed_with_one_sentinel_dead(running, stack_on):
    group = running(Sentinels())
    stack = stack_on(group)
    group.sentinels[0].kill()
    new = group.fail_over()
    stack.clock.run(FAILOVER_MS)
    assert stack.tidings.logged("redis_failover")
    append(stack.api, "57", {})
    assert new.client.get("kanbo:board-57-seq") == "1"


@pytest.mark.failover
@pytest.mark.parametrize("count", [1, 2], ids=["one", "a majority"])
def test_sentinels_that_missed_the_failover_are_not_believed(running, stack_on, count):
    group = running(Sentinels())
    new = group.fail_over()
    with Redis() as stranger, contextlib.ExitStack() as cleanup:
        stale = [Sentinel(None) for _ in range(count)]
        for sentinel in stale:
            sentinel.configure([f"sentinel monitor {group.NAME} 127.0.0.1 {stranger.url_port} 2"])
            cleanup.enter_context(sentinel)
        url = f"{url_of('redis+sentinel', [*stale, group.sentinels[0]], None)}/{group.NAME}"
        stack = stack_on(group, url=url)
        append(stack.api, "57", {})
        group.sentinels[0].kill()
        stack.clock.run(FAILOVER_MS)  # time in which to make the mistake
        append(stack.api, "57", {})
        assert stranger.client.dbsize() == 0
    assert new.client.get("kanbo:board-57-seq") == "2"


def test_a_new_worker_gives_the_last_sentinel_half_a_second(running, private_stack):
    """It alone may know of a failover, and what is written to the old master is lost."""
    group = running(Sentinels(is_eager=False))
    group.sentinels[-1].pause()
    stack, master = private_stack(redis=group, clock=Clock()), group.master
    stack.clock.run(499)
    assert not tidings_clients(master)
    stack.clock.run(501)
    assert tidings_clients(master)


def test_sentinels_need_grant_only_two_commands(running, stack_on):
    group = running(Sentinels(is_eager=False, sentinel_password="others"))
    for sentinel in group.sentinels:
        sentinel.client.execute_command(
            "ACL SETUSER ann on >hunter2 +sentinel|master +sentinel|get-master-addr-by-name"
        )
    url = group.url.replace("=others", "=hunter2&sentinel_user=ann")
    append(stack_on(group, url=url).api, "57", {})


def test_tidings_may_start_before_the_sentinels(running, private_stack):
    group = Sentinels(is_eager=False)
    stack = private_stack(redis=group, clock=Clock())
    stack.clock.run(RETURN_MS)
    expect_refusal(stack.api.get("/boards/57/events"), "unavailable", "no sentinel")
    running(group)
    expect_healthy_after(stack, RETURN_MS)
    append(stack.api, "57", {})
