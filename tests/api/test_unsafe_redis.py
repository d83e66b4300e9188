"""A Redis that would lose a durable write is not given one."""

import re
import subprocess

import pytest

from harness import Clock, Redis, run_tidings, wait_until
from harness.relay import HidingRelay
from harness.topologies import Cluster

from boards import append, data, poll
from outages import claim, put

NOTICE_MS = 15_000
JSON = {"Content-Type": "application/json"}
PRODUCER = {**JSON, "Producer-Id": "p", "Producer-Epoch": "0", "Producer-Seq": "0"}
KEYED = {"Idempotency-Key": "once"}

DURABLE_WRITES = [
    ("POST", "/queues/jobs/items", {"key": "new"}),
    ("POST", "/queues/jobs/items", {"key": "new"}, KEYED),
    ("POST", "/boards/plain/state", {"key": "k", "value": 1}),
    ("POST", "/boards/plain/state", {"key": "k", "value": None}),
    (
        "POST",
        "/boards/plain/state",
        [{"key": "a", "ttlMs": 9000, "value": 1}, {"key": "b", "value": 1}],
    ),
    ("PUT", "/boards/new", {}),
    ("POST", "/revocations", {"sub": "ann"}),
    ("DELETE", "/revocations?sub=ann", None),
    ("DELETE", "/boards/plain/events/0", None),
    ("POST", "/boards/finite/events", {}),
    ("POST", "/boards/finite/events", {}, KEYED),
    ("POST", "/boards/finite/events?ifSeq=0", {}),
    ("POST", "/boards/finite/events?close=true", {}),
    ("PUT", "/v1/stream/new", None, JSON),
    ("POST", "/v1/stream/finite", {}, JSON),
    ("POST", "/v1/stream/finite", {}, PRODUCER),
    ("POST", "/v1/stream/finite", None, {"Stream-Closed": "true"}),
]


@pytest.fixture
def sound(private_stack):
    stack = private_stack("--ttl", "1h", persistent=True, clock=Clock())
    stack.api.put("/boards/finite", {}).expect(201)
    append(stack.api, "plain", {"n": 0})
    put(stack.api, "jobs", "old")
    yield stack
    stack.redis.kill()  # it refuses to stop while it writes its first log


def change(stack, setting, value):
    stack.redis.client.config_set(setting, value)
    stack.clock.advance(NOTICE_MS)


@pytest.mark.parametrize(
    "setting, bad, good",
    [
        ("maxmemory-policy", "allkeys-lru", "noeviction"),
        ("maxmemory-policy", "volatile-ttl", "noeviction"),
        ("appendonly", "no", "yes"),
    ],
)
def test_durable_writes_are_refused_for_as_long_as_redis_is_unsafe(sound, setting, bad, good):
    api, remedy = sound.api, f"{setting} {good}"
    assert api.get("/healthz").expect(200).json == {"ok": True, "durable": True}
    change(sound, setting, bad)
    before = sound.redis.contents()
    for write in DURABLE_WRITES:
        api.request(*write).problem(500, "unsafe_redis", remedy, "--allow-data-loss")
    (result,) = api.post("/events", {"boards": ["finite"], "events": [{}]}).expect()["results"]
    assert result["code"] == "unsafe_redis"
    assert sound.redis.contents() == before
    assert remedy in api.get("/healthz").expect(200, durable=False)["detail"]
    (line,) = sound.tidings.logged("redis_unsafe")
    assert remedy in line

    change(sound, setting, good)
    api.get("/healthz").expect(200, durable=True)
    assert sound.tidings.logged("redis_safe")
    put(api, "jobs", "new")
    append(api, "finite", {}).expect(201, seq=0)


def test_all_else_works_so_that_a_queue_can_drain(sound):
    api = sound.api
    change(sound, "maxmemory-policy", "allkeys-lru")
    append(api, "plain", {"n": 1})
    api.post("/boards/plain/events", {"n": 2}, headers=KEYED).expect(201)
    api.post("/v1/stream/plain", {"n": 3}, headers=JSON).expect(204)
    assert data(poll(api, "plain")) == [{"n": n} for n in range(4)]
    api.post("/v1/stream/absent", {}, headers=JSON).problem(404, "not_found")
    api.post("/boards/plain/events", {}, close=True).problem(409, "not_finite")
    for value in "here", None:
        api.post("/boards/room/state", {"key": "ann", "value": value, "ttlMs": 9000}).expect(201)
    (item,) = claim(api, "jobs")
    api.post("/queues/jobs/ack", {"leases": [item["lease"]]}).expect(200, results=["done"])
    api.delete("/boards/finite").expect(204)


def test_the_very_first_put_to_a_stock_redis_is_refused(running, private_stack):
    redis = Redis()
    stack = private_stack(redis=redis, allow_loss=False, clock=Clock())
    running(redis)
    stack.clock.run(500)
    stack.api.post("/queues/jobs/items", {"key": "a"}).problem(500, "unsafe_redis", "appendonly")
    assert redis.client.dbsize() == 0


def test_a_redis_that_comes_back_unsafe_gets_no_durable_write(sound):
    sound.redis.kill()
    sound.redis.flags += ["--appendonly", "no"]
    sound.redis.start()
    sound.clock.run(500)
    sound.api.post("/queues/jobs/items", {"key": "a"}).problem(500, "unsafe_redis")


@pytest.mark.parametrize("persistent", [False, True])
def test_a_backup_is_not_taken_for_a_replica(running, private_stack, tmp_path, persistent):
    redis = running(Redis("--repl-diskless-sync-delay", 0, persistent=persistent))
    earlier = private_stack(redis=redis, allow_loss=False, clock=Clock())
    backup = ["redis-cli", "-p", str(redis.port), "--rdb", tmp_path / "backup.rdb"]
    subprocess.run(backup, check=True, capture_output=True)
    earlier.clock.advance(NOTICE_MS)
    for step in "backup", "restart":
        if step == "restart":
            wait_until(
                lambda: not redis.client.info()["rdb_bgsave_in_progress"], "the backup's end"
            )
            redis.client.save()
            redis.restart()
            earlier.clock.run(2000)
        for stack in earlier, private_stack(redis=redis, allow_loss=False, clock=Clock()):
            health = stack.api.get("/healthz").expect(200, durable=persistent).json
            assert "alone" not in health


def test_the_remedy_names_all_that_is_wrong_and_works(running, private_stack):
    redis = running(Redis("--maxmemory-policy", "allkeys-lru", "--aof-load-truncated", "yes"))
    stack = private_stack(redis=redis, allow_loss=False, clock=Clock())
    detail = stack.api.post("/queues/jobs/items", {"key": "a"}).expect(500)["detail"]
    redis.client.execute_command(re.search("run (CONFIG SET .*) and then", detail)[1])
    stack.clock.advance(NOTICE_MS)
    put(stack.api, "jobs", "a")
    assert run_tidings("check", "--open", "--redis", redis.url).returncode == 0
    redis.kill()


def test_allow_data_loss_accepts_it_and_health_still_tells(private_stack):
    stack = private_stack(allow_loss=True, clock=Clock())
    put(stack.api, "jobs", "a")
    stack.api.get("/healthz").expect(200, durable=False, allowsLoss=True)
    (line,) = stack.tidings.logged("redis_unsafe")
    assert "level=warn" in line and "--allow-data-loss" not in line


@pytest.mark.parametrize("way", ["hidden fields", "no INFO"])
def test_a_redis_that_does_not_tell_is_accepted_and_logged(running, private_stack, way):
    lacks_info = ("--rename-command", "INFO", "") if way == "no INFO" else ()
    redis = running(Redis("--maxmemory-policy", "allkeys-lru", *lacks_info))
    relay = running(HidingRelay(redis.port, "maxmemory_policy", "aof_enabled"))
    stack = private_stack(redis=redis, relay=relay, allow_loss=False, clock=Clock())
    put(stack.api, "jobs", "a")
    stack.api.get("/healthz").expect(200, durable=None)
    (line,) = stack.tidings.logged("redis_unchecked")
    assert "not checked" in line


def test_only_the_unsafe_shard_of_a_cluster_refuses(running, private_stack):
    cluster = running(Cluster(persistent=True))
    unsafe, safe, _ = cluster.masters
    unsafe.client.config_set("maxmemory-policy", "allkeys-lru")
    api = private_stack(redis=cluster).api
    put(api, cluster.name_on(safe, "queue"), "a")
    refused = api.post(f"/queues/{cluster.name_on(unsafe, 'queue')}/items", {"key": "a"})
    refused.problem(500, "unsafe_redis")
    api.get("/healthz").expect(200, durable=False)
