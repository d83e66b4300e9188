"""A queue of which Redis has lost a key, or holds something that Tidings did not write."""

import pytest
from queues import HOUR, KIB, SUFFIXES, VERSION_SUFFIXES, Queue, keys, numbered

LARGE = "v" * KIB  # too large to be kept in the item's record


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def use_every_key(q):
    """Returns two live leases."""
    q.put("finished", version=1)
    q.take()
    q.put_all([{"key": key, "value": LARGE, "version": 1, "group": "g"} for key in "dgxy"])
    dead, _, *leases = q.claim()
    q.retry(dead, dead=True)
    q.delete("g")
    q.put_all([{"key": f"p{n}", "value": LARGE, "priority": n, "group": "g"} for n in (0, 9)])
    q.put_all([{"key": "listed"}, {"key": "later", "group": "g", "delayMs": HOUR}])
    q.put("yearly", cron="@yearly", runAt="2100-01-01T00:00:00Z")
    q.put("digest", LARGE, collect=True, expiresAt="2100-01-01T00:00:00Z")
    assert q.stored() == sorted(SUFFIXES)
    return [item["lease"] for item in leases]


def every_call(q, leases):
    new = [{"key": f"new{n}", "priority": n, "group": "g", "value": LARGE} for n in (0, 9)]
    yield q.post("items", [*new, {"key": "finished"}])
    yield q.post("items", {"key": "plain"})
    yield q.api.get(q.path)
    yield q.api.get(f"{q.path}/items")
    yield q.post("extend", {"leases": leases})
    yield q.post("retry", {"leases": leases[:1], "dead": True})
    yield q.post("ack", {"leases": leases[1:]})
    yield q.post("redrive")
    yield q.post("claim", {"max": 3})
    yield q.post("take", {"max": 1000})
    yield q.api.delete(f"{q.path}/items", prefix="p")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_key_of_the_wrong_type_is_named_and_nothing_is_written(q, suffix):
    leases = use_every_key(q)
    q.redis.set(q.redis_key(suffix), "not ours")
    before, refusals = q.snapshot(), 0
    for reply in every_call(q, leases):
        if reply.status != 200:
            reply.problem(500, "damaged_data", q.redis_key(suffix))
            assert q.snapshot() == before
            refusals += 1
        before = q.snapshot()
    assert refusals
    q.api.delete(q.path).expect(204)
    assert q.stored() == []


@pytest.mark.parametrize(
    "suffix, field, text",
    [
        ("meta", "state", "many"),
        ("meta", "skew", "soon"),
        ("meta", "settings", "paused"),
        ("items", "a", ""),
        ("items", "a", "not ours " * 20),
        ("values", "a", '"cut short'),
    ],
)
def test_a_field_that_tidings_did_not_write_is_named(q, suffix, field, text):
    q.put("a", LARGE)
    q.redis.hset(q.redis_key(suffix), field, text)
    before = q.snapshot()
    for reply in (q.item("a"), q.post("claim"), q.post("take"), q.api.get(f"{q.path}/items")):
        reply.problem(500, "damaged_data", q.redis_key(suffix))
    assert q.snapshot() == before


REBUILT = [s for s in SUFFIXES if s not in ("items", "values", "collected", *VERSION_SUFFIXES)]


@pytest.mark.parametrize("put_first", [False, True])
@pytest.mark.parametrize("suffix", REBUILT)
def test_a_lost_key_is_made_again_from_the_records(q, suffix, put_first):
    leases = use_every_key(q)
    q.redis.delete(q.redis_key(suffix))
    new = [{"key": "new"}, {"key": "new in g", "group": "g"}] if put_first else []
    q.put_all(new)
    q.counts().expect(ready=4 + len(new), delayed=2, leased=2, dead=1)
    assert keys(q.walk(scheduled=True)) == ["yearly"]
    q.delete("yearly")
    q.post("ack", {"leases": leases[:1]}).expect(results=["done"])
    q.post("redrive").expect(redriven=1)
    q.pass_time(HOUR)
    delivered = keys(q.take())
    assert delivered[0] == "p9"
    assert sorted(delivered) == sorted(
        ["d", "y", "p0", "p9", "listed", "later", "digest", *keys(new)]
    )
    assert set(q.stored()) <= {"meta", *VERSION_SUFFIXES}


@pytest.mark.parametrize("suffix", ["backlog", "lines", "turns0"])
def test_a_claim_alone_finds_the_items_of_a_lost_key(q, suffix):
    q.put_all(numbered(3, **({} if suffix == "backlog" else {"group": "g"})))
    q.redis.delete(q.redis_key(suffix))
    assert keys(q.claim()) == keys(numbered(3))


def test_lost_records_are_reported_until_their_keys_are_put_or_deleted(q):
    q.put_all([{"key": "a"}, {"key": "b", "group": "g"}, {"key": "c", "delayMs": HOUR}])
    q.redis.delete(q.redis_key("items"))
    for reply in (q.post("claim"), q.api.get(q.path), q.api.get(f"{q.path}/items")):
        reply.problem(500, "damaged_data", q.redis_key("items"))
    assert q.put("a") == "added" and keys(q.take()) == ["a"]
    q.delete("b")
    q.api.get(q.path).problem(500, "damaged_data")
    q.delete_prefix("c").expect(deleted=1)
    assert q.claim() == [] and q.stored() == ["meta"]


@pytest.mark.parametrize("record", [None, "junk"])
def test_the_keys_of_lost_records_can_be_listed_and_deleted(q, record):
    q.put_all(numbered(3, group="g"))
    q.redis.hdel(q.redis_key("items"), "k000001")
    if record:
        q.redis.hset(q.redis_key("items"), "k000001", record)
    q.api.get(f"{q.path}/items").problem(500, "damaged_data")
    assert [(i["key"], i["state"]) for i in q.walk(state="lost")] == [("k000001", "lost")]
    assert q.count(state="lost") == 1
    q.api.delete(f"{q.path}/items", state="lost").expect(deleted=1)
    assert keys(q.take()) == ["k000000", "k000002"] and q.stored() == ["meta"]


def test_a_key_that_is_put_again_after_its_record_was_lost_comes_once(timed, queue):
    q = Queue(timed, queue)
    q.put("a")
    q.redis.delete(q.redis_key("items"))
    q.put("a")
    assert keys(q.claim()) == ["a"]


def test_a_damaged_record_in_the_backlog_does_not_make_a_delayed_item_ready(timed, queue):
    q = Queue(timed, queue)
    q.put_all([{"key": key} for key in ("leased", "bad", "ok", "later", "z")])
    q.claim_one(max=1, leaseMs=1000)
    q.put("later", runAt=timed.clock.now_ms + HOUR)
    q.redis.hset(q.redis_key("items"), "bad", "junk")
    timed.clock.advance(1000)
    assert keys(q.claim()) == ["ok", "z", "leased"]


def test_records_survive_the_loss_of_meta_during_a_rebuild(q):
    q.put_all(numbered(600))
    q.redis.rename(q.redis_key("items"), q.redis_key("unfiled"))  # as a rebuild begins
    record = q.redis.hget(q.redis_key("unfiled"), "k000007")
    q.redis.hset(q.redis_key("items"), "k000007", record)
    q.redis.hdel(q.redis_key("unfiled"), "k000007")
    q.redis.delete(q.redis_key("meta"), q.redis_key("backlog"))
    assert keys(q.take()) == keys(numbered(600))


def test_a_lost_value_is_reported(q):
    q.put_all([{"key": "a", "value": LARGE}, {"key": "b"}])
    q.redis.delete(q.redis_key("values"))
    q.post("claim").problem(500, "damaged_data", q.redis_key("values"))
    q.delete("a")
    assert keys(q.take()) == ["b"]


def test_a_damaged_record_whose_lease_expires_holds_up_no_other(q):
    q.put_all([{"key": "a"}, {"key": "b"}])
    q.claim()
    q.redis.hset(q.redis_key("items"), "a", "junk")
    q.pass_time(HOUR)
    assert keys(q.take()) == ["b"]
    q.api.get(q.path).problem(500, "damaged_data")
    q.delete("a")
    assert q.stored() == ["meta"]


def test_a_queue_of_a_later_release_is_left_alone(q):
    q.put("a")
    q.redis.hset(q.redis_key("meta"), "state", "\x04later")
    before = q.snapshot()
    for reply in every_call(q, ["x", "y"]):
        reply.problem(500, "newer_data", "upgrade")
    assert q.snapshot() == before


@pytest.mark.parametrize("by_prefix", [False, True])
@pytest.mark.parametrize("junk", ["junk", "not ours " * 20])
def test_deleting_a_key_whose_record_is_damaged_mends_the_queue(q, junk, by_prefix):
    q.put_all([{"key": "a", "value": LARGE}, {"key": "b"}])
    q.redis.hset(q.redis_key("items"), "a", junk)
    q.post("claim").problem(500, "damaged_data")
    if by_prefix:
        q.delete_prefix("a").expect(deleted=1)
    else:
        q.delete("a")
    q.counts().expect(ready=1, delayed=0)
    assert keys(q.take(1)) == ["b"]
    assert q.stored() == ["meta"]


def test_a_record_of_a_later_release_is_neither_read_nor_deleted(q):
    q.put_all([{"key": "a"}, {"key": "b"}])
    q.claim(max=1)
    q.redis.hset(q.redis_key("items"), mapping={"a": "\x04later", "b": "\x04" + "later" * 20})
    before = q.snapshot()
    for reply in (
        q.item("a"),
        q.output("a"),
        q.post("claim"),
        q.post("items", {"key": "b"}),
        q.post("release", {"keys": ["a"]}),
        q.api.delete(f"{q.path}/item", key="a"),
        q.delete_prefix("b"),
    ):
        reply.problem(500, "newer_data", "upgrade")
    assert q.snapshot() == before
