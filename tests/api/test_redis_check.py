"""What `tidings check` finds in Redis."""

import pytest

from harness import Redis, run_tidings
from harness.topologies import Cluster, Sentinels


def check(url, is_fit, *mentions):
    result = run_tidings("check", "--open", "--redis", url)
    said = result.stdout + result.stderr
    assert (result.returncode == 0) == is_fit, said
    for words in mentions:
        assert str(words) in said, said
    return said


def test_a_sound_redis_passes_and_is_left_untouched(running):
    redis = running(Redis(persistent=True))
    said = check(redis.url, True, "reachable", "every ACL right", "evicts no keys", "persists")
    assert "appendonly yes" not in said
    assert redis.client.dbsize() == 0


def test_a_stopped_or_hung_redis_is_a_problem(running):
    redis = Redis()
    check(redis.url, False, redis.url_port, "Connection refused", "start Redis")
    with running(redis).paused():
        check(redis.url, False, redis.url_port, "does not answer")


def test_a_redis_from_before_hello_is_too_old(running):
    redis = running(Redis("--rename-command", "HELLO", ""))
    check(redis.url, False, "too old", "Redis 7 or later")


def test_eviction_is_a_problem_and_no_persistence_a_warning(running):
    redis = running(Redis())
    check(redis.url, True, "no persistence", "appendonly yes")
    redis.client.config_set("maxmemory-policy", "volatile-lru")
    check(redis.url, False, "volatile-lru", "maxmemory-policy noeviction")


@pytest.mark.parametrize(
    "rules, is_fit, mentions",
    [
        ("-rpush -zadd", False, ["ACL SETUSER", "+rpush", "+zadd"]),
        ("-scan", False, ["+scan"]),
        ("-eval", False, ["+eval"]),
        ("resetkeys ~other:*", False, ["~kanbo:*"]),
        ("resetkeys ~kanbo:board-*", False, ["queue keys"]),
        ("resetchannels", False, ["&kanbo:*"]),
        ("-info", True, ["+info", "not checked"]),
    ],
)
def test_missing_rights_are_named(running, rules, is_fit, mentions):
    redis = running(Redis())
    redis.client.execute_command(f"ACL SETUSER ann on >hunter2 ~kanbo:* &kanbo:* +@all {rules}")
    said = check(f"redis://ann:hunter2@127.0.0.1:{redis.port}", is_fit, *mentions)
    assert "hunter2" not in said


def test_each_master_of_a_cluster_is_checked(running):
    cluster = running(Cluster())
    first, second, third = cluster.masters
    check(cluster.url, True, first.url_port, second.url_port, third.url_port)
    check(first.url, False, "+cluster://")
    first.client.config_set("cluster-require-full-coverage", "yes")
    second.client.config_set("maxmemory-policy", "allkeys-lru")
    third.kill()
    check(
        cluster.url,
        False,
        "set cluster-require-full-coverage no",
        f"{second.url_port} has the eviction policy",
        f"{third.url_port} is unreachable",
    )


def test_sentinels_and_their_master_are_checked(running):
    group = running(Sentinels(is_eager=False))
    dead, alive, _ = group.sentinels
    dead.kill()
    check(
        group.url, True, f"{dead.url_port} is a sentinel", f"{group.master.url_port} is reachable"
    )
    check(group.url + "typo", False, "no master of that name")
    check(f"redis://127.0.0.1:{alive.port}", False, "redis+sentinel://")
    check(group.replica.url, False, "replica")
