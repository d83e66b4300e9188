"""A Redis user with only the rights of release 1.1 is told what it lacks, and loses nothing."""

import pytest

from harness import Clock, Redis, as_least_privileged

from . import snapshot
from .conftest import Site, read_recording
from .scene import FLAGS, SECRET

RIGHTS_OF_1_1 = """~kanbo:* &kanbo:* -@all +eval +evalsha +ping +select +scan +time +publish
    +subscribe +unsubscribe +exists +unlink +pexpire +pttl +get +mget +mset +rpush +lpop +lindex
    +llen +lrange +hget +hgetall +hmget +hset +hdel +hlen +hstrlen +zadd +zrem +zrange +zcard
    +zcount +zlexcount +zrank +zscore +asking +cluster|slots"""


@pytest.fixture
def refused_site(running, private_stack):
    clock = Clock()
    redis = running(Redis(clock=clock))
    url = as_least_privileged(redis, *RIGHTS_OF_1_1.split())
    site = Site(private_stack(*FLAGS, redis=redis, url=url, clock=clock, secret=SECRET))
    site.open(read_recording("1.1.0-single"))
    return site


def test_a_stored_queue_is_left_as_it_was(refused_site):
    api, redis = refused_site.api, refused_site.stack.redis
    before = snapshot.take(redis)
    for queue in ("jobs", "drained", "rated"):
        for method, route in (("GET", ""), ("POST", "/claim"), ("PUT", "/item?key=new")):
            reply = api.request(method, f"/queues/{queue}{route}", "{}")
            reply.problem(503, "unavailable", "lacks +")
    assert snapshot.take(redis) == before
    as_least_privileged(redis)
    api.get("/queues/jobs").expect(200, ready=3, delayed=3, leased=4, dead=1)


@pytest.mark.parametrize("route", ["take", "claim"])
def test_a_new_queue_keeps_what_it_has_accepted(refused_site, route):
    api = refused_site.api
    put = api.post("/queues/new/items", [{"key": "a"}, {"key": "b"}])
    accepted = ["a", "b"] if put.status == 200 else []
    refusal = api.post(f"/queues/new/{route}", {}) if accepted else put
    assert refusal.status == 503 and "lacks +" in refusal["detail"]
    as_least_privileged(refused_site.stack.redis)
    assert [item["key"] for item in api.post("/queues/new/take", {"max": 9})["items"]] == accepted
