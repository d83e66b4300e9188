"""A large queue of an earlier release is converted whole, whatever happens meanwhile."""

import json

import pytest

from harness import Clock, Redis, Stack, wait_until
from harness.stack import LIGHT_LOG

from . import snapshot
from .conftest import Site, read_recording
from .copies import COPIES, SCHEDULE, Copies, key_name, packed
from .scene import FLAGS, MINUTE, SECOND, SECRET
from .turnstile import Turnstile

JOBS = "/queues/jobs"
FEWEST_STEPS = 4
RECONNECT_MS = 500
OLD_SUFFIXES = {*SCHEDULE, "gone", "holders", "deliveries", "unfiled"}


@pytest.fixture(scope="module")
def large():
    return Copies(read_recording("1.1.0-single"))


@pytest.fixture
def new_host(running, large):
    """Starts hosts on one Redis with a log, which they reach through `stack.relay`, a Turnstile."""
    clock = Clock(large.recording["takenMs"])
    redis = running(Redis(*LIGHT_LOG, persistent=True, clock=clock))
    turnstile = running(Turnstile(redis, "jobs"))
    options = {"redis": redis, "relay": turnstile, "clock": clock, "secret": SECRET}
    yield lambda: running(Stack(*FLAGS, **options))
    turnstile.open()


@pytest.fixture
def stepped(new_host, large):
    site = Site(new_host())
    site.open(large.recording)
    return site


def suffixes(site):
    nodes = snapshot.nodes_of(site.stack.redis)
    return {name.rsplit("-", 1)[1] for node in nodes for name in node.client.keys("*queue-jobs*")}


def listed(site):
    items, url = [], f"{JOBS}/items"
    while url:
        page = site.api.get(url).expect(200)
        items, url = items + page["items"], page["next"]
    return items


def as_listed_later(item, ms):
    """Without its tag, which depends on the order that a copy was given."""
    changes = {"readyInMs": -ms, "leaseEndsInMs": -ms, "leasedForMs": ms}
    facts = {name: item[name] for name in item.keys() - {"tag"}}
    return facts | {name: item[name] + changes[name] for name in item.keys() & changes}


def take_all(site, path=JOBS):
    keys = []
    while items := site.api.post(f"{path}/take", {"max": 1000}).expect(200)["items"]:
        keys += [item["key"] for item in items]
    return keys


def assert_whole(site, copies):
    site.api.get(JOBS).expect(200, **copies.counts)
    assert not suffixes(site) & OLD_SUFFIXES
    passed_ms = site.clock.now_ms - copies.recording["takenMs"]
    expected, found = [as_listed_later(item, passed_ms) for item in copies.items], listed(site)
    assert len(found) == len(expected)
    for old, new in zip(expected, found):
        assert {name: new.get(name) for name in old} == old

    site.api.post(f"{JOBS}/ack", {"leases": copies.leases("leased")}).expect(
        200, results=["done"] * COPIES
    )
    site.go_to(2 * MINUTE)
    assert take_all(site) == [key for key in copies.delivery_order() if not key.endswith("/leased")]
    site.api.delete(f"{JOBS}/items", state="dead").expect(200, deleted=2 * COPIES)
    assert {
        name for name in suffixes(site) if not name.startswith(("version", "output", "endings"))
    } == {"meta"}


def begin(site, method="GET", route="", body=None):
    """Sends a request, and returns it when its first step has run."""
    site.stack.relay.shut()
    pending = site.api.send(method, JOBS + route, body)
    site.stack.relay.wait_for_step()
    return pending


def is_converting(site):
    return site.stack.redis.client.hexists("kanbo:queue-jobs-meta", "chore")


def kill_host(site, pending):
    site.stack.tidings.kill()
    assert pending.reply().status in (502, 503)
    site.stack.relay.open()
    site.stack.tidings.start()
    site.stack.settle()


def kill_redis(site, pending):
    """A new Redis has a new seed for its hashes, so a cursor of the old one means nothing."""
    site.stack.redis.kill()
    site.stack.redis.start()
    site.stack.relay.cut()
    site.stack.relay.open()
    pending.reply().problem(503, "unavailable", "jobs", "not sent")
    site.clock.run(RECONNECT_MS)


def convert_half(site):
    pending = begin(site)
    assert site.stack.relay.step() and site.stack.relay.step()
    kill_host(site, pending)
    assert {"items", "unfiled"} <= suffixes(site)


def test_items_in_every_state_are_kept_and_in_order(site, recording):
    copies = Copies(recording)
    site.open(copies.recording)
    assert_whole(site, copies)


@pytest.mark.parametrize("kill", [kill_host, kill_redis])
def test_it_goes_on_after_a_kill_at_every_step(stepped, large, kill):
    for steps in range(1, 40):
        kill(stepped, begin(stepped, "POST", "/items", {"key": "never stored"}))
        if not is_converting(stepped):
            break
    assert steps >= FEWEST_STEPS and not is_converting(stepped)
    assert_whole(stepped, large)


def test_two_hosts_convert_it_together(stepped, large, new_host):
    other = new_host().api.with_token(stepped.given["token admin"])
    scripts = stepped.stack.redis.calls
    first, before = begin(stepped), scripts("eval", "evalsha")
    second = other.send("GET", JOBS)
    wait_until(lambda: scripts("eval", "evalsha") > before, "the second host to meet the queue")
    while stepped.stack.relay.step():
        assert not first.is_answered() and not second.is_answered()
    stepped.stack.relay.open()
    for pending in (first, second):
        pending.reply().expect(200, **large.counts)
    assert_whole(stepped, large)


def test_another_queue_is_served_meanwhile(stepped, large):
    stepped.api.post("/queues/other/items", {"key": "a"}).expect(200)  # Redis learns the script.
    waiting = begin(stepped)
    bystander = stepped.api.send("POST", "/queues/other/items", {"key": "b"})
    wait_until(lambda: stepped.stack.redis.client.hexists("kanbo:queue-other-items", "b"), "a put")
    assert stepped.stack.relay.step() and stepped.stack.relay.step()
    stepped.stack.relay.shut()
    bystander.reply().expect(200, results=["added"])
    assert stepped.stack.relay.wait_for_step() and not waiting.is_answered()
    stepped.stack.relay.open()
    waiting.reply().expect(200, **large.counts)


def every_kind_of_request(copies):
    def each(key):
        return [prefix + key for prefix in copies.prefixes]

    leases = {"leases": copies.leases("leased")}
    for route in ("", "/items", "/count?state=ready", "/groups"):
        yield "GET", route, None
    yield "POST", "/items", [{"key": key, "ifAbsent": True} for key in each("merged")]
    yield "POST", "/take", {"max": 1000}
    yield "POST", "/ack", leases
    yield "POST", "/extend", leases
    yield "POST", "/retry", {**leases, "delayMs": 0}
    yield "POST", "/release", {"keys": each("leased")}
    yield "POST", "/redrive", {}
    yield "DELETE", "/items?state=delayed", None


def test_no_request_sees_half_of_it(stepped, large):
    # Before any lease has expired, since that alone would make a request wait for upkeep.
    redis, now_ms = stepped.stack.redis, stepped.written_ms
    stepped.open({**large.recording, "takenMs": now_ms})
    convert_half(stepped)
    half = snapshot.take(redis)
    unfiled = next(key for key in half["kanbo:queue-jobs-unfiled"]["content"] if "merged" in key)
    stepped.api.get(f"{JOBS}/item", key=unfiled).expect(200, value=2)
    whole = snapshot.take(redis)

    def answer(keys, method, route, body):
        snapshot.restore(redis, keys, now_ms)
        return stepped.api.request(method, JOBS + route, body).expect(200).json

    for request in every_kind_of_request(large):
        assert answer(half, *request) == answer(whole, *request), request[:2]


def test_it_needs_little_memory_and_works_in_a_full_redis(stepped, large):
    client = stepped.stack.redis.client

    def size():
        return sum(client.memory_usage(name, samples=0) for name in client.keys())

    client.config_set("maxmemory", 1)
    stepped.api.post(f"{JOBS}/items", {"key": "new"}).problem(507, "full")
    sizes, pending = [size()], begin(stepped)
    while stepped.stack.relay.step():
        sizes.append(size())
    stepped.stack.relay.open()
    pending.reply().expect(200)
    assert len(sizes) >= FEWEST_STEPS and max(*sizes, size()) < 1.15 * sizes[0]
    assert_whole(stepped, large)


@pytest.mark.since("1.1")
def test_a_long_log_of_deliveries_keeps_the_rate(site, recording):
    count, gap_ms, span_ms = 2500, 4, 20 * SECOND
    first_ms = -count * gap_ms
    keys = recording["keys"]
    meta, log = (keys[key_name(recording, "rated", name)] for name in ("meta", "deliveries"))
    meta["content"]["settings"] = json.dumps({"rateMax": count, "ratePerMs": span_ms})
    log["content"] = {
        packed(n) + packed(n + 1): (site.written_ms + first_ms + n * gap_ms) * 1000
        for n in range(count)
    }
    site.open(recording)
    for batch in "ab":
        site.api.post("/queues/rated/items", [{"key": f"{batch}{n}"} for n in range(1000)]).expect()
    assert not site.stack.redis.client.exists(key_name(recording, "rated", "deliveries"))
    for ms, allowed in ((-1, 0), (0, 1), (1500 * gap_ms, 1500)):
        site.go_to(first_ms + span_ms + ms)
        assert len(take_all(site, "/queues/rated")) == allowed


def test_no_key_of_the_old_format_is_left_of_any_queue(site):
    for queue in site.given["queues"]:
        site.api.get(f"/queues/{queue}").expect(200)
    for name, key in snapshot.take(site.stack.redis).items():
        if "queue-" in name:
            assert name.rsplit("-", 1)[1] not in OLD_SUFFIXES | {"dead"}
        if "queue-" in name and name.endswith("-items"):
            assert not [record for record in key["content"].values() if record[0] in "\1\2"]


def test_deleting_unconverted_queues_leaves_nothing(site):
    for queue in site.given["queues"]:
        site.api.delete(f"/queues/{queue}").expect(204)
    assert not [name for name in snapshot.take(site.stack.redis) if "queue-" in name]


def test_deleting_it_under_a_conversion_leaves_nothing(stepped):
    stepped.api.delete("/queues/other").expect(204)  # Redis learns the script.
    waiting = begin(stepped)
    assert stepped.stack.relay.step() and stepped.stack.relay.step()
    deleting = stepped.api.send("DELETE", JOBS)
    wait_until(lambda: not suffixes(stepped), "the queue to go")
    stepped.stack.relay.open()
    deleting.reply().expect(204)
    waiting.reply().expect(200, ready=0, puts=0)
    assert not suffixes(stepped)


def test_a_lease_that_ends_while_its_ack_waits_is_spared_for_as_long_again(stepped, large):
    first, second, third = large.leases("leased")[:3]
    stepped.go_to(MINUTE - 100)
    pending = begin(stepped, "POST", "/ack", {"leases": [first]})
    stepped.clock.shift(600)
    stepped.stack.relay.open()
    pending.reply().expect(200, results=["done"])
    stepped.clock.advance(599)
    stepped.api.post(f"{JOBS}/ack", {"leases": [second]}).expect(200, results=["done"])
    stepped.clock.advance(1)
    stepped.api.post(f"{JOBS}/ack", {"leases": [third]}).expect(200, results=["lost"])
