"""Counting, walking and deleting."""

import pytest
from queues import HOUR, KIB, MIB, MINUTE, Queue, b64, key_bytes, keys, numbered


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def test_an_unused_queue_is_empty_and_stays_unused(q):
    names = "ready delayed leased dead oldestAgeMs oldestLeaseMs puts coalesced acked".split()
    assert q.counts().json == {**dict.fromkeys(names, 0), "paused": False}
    assert q.walk() == q.claim() == q.take() == q.claim(waitMs=10) == []
    q.item("a").problem(404, "not_found")
    q.post("redrive").expect(redriven=0, more=False)
    q.delete("a")
    q.delete_prefix("a").expect(deleted=0, more=False)
    q.api.delete(q.path).expect(204)
    assert q.stored() == []


def test_each_key_is_counted_and_listed_in_one_state(q):
    q.put_all([{"key": key} for key in ("done", "dead", "retrying", "leased")])
    done, dead, retrying, _ = q.claim()
    q.ack(done)
    q.retry(dead, dead=True)
    q.retry(retrying, delayMs=HOUR)
    q.put_all([{"key": "leased"}, {"key": "ready"}, {"key": "delayed", "delayMs": HOUR}])
    before = q.snapshot()
    q.counts().expect(ready=1, delayed=2, leased=1, dead=1, puts=7, acked=1)
    for state in ("ready", "leased", "dead"):
        assert keys(q.walk(state=state)) == [state]
    assert keys(q.walk(state="delayed")) == ["delayed", "retrying"]
    assert q.item("ready").json in q.walk()
    assert q.snapshot() == before


def test_the_oldest_age_is_that_of_the_longest_ready_key(timed, queue):
    q = Queue(timed, queue)
    q.put("a", delayMs=10 * MINUTE)
    q.counts().expect(oldestAgeMs=0)
    q.pass_time(30 * MINUTE)
    q.put("b", priority=9)
    q.counts().expect(oldestAgeMs=20 * MINUTE)


@pytest.mark.parametrize("state", [None, "ready", "leased", "dead"])
@pytest.mark.parametrize("prefix", [b"", b"a", b"a\xff", b"\xff", b"none"])
def test_a_walk_is_in_byte_order_within_its_prefix(q, state, prefix):
    names = [b"b", b"a\xff\xff", b"a", b"\xff", b"a\0", b"B", b"a\xff", b"10", b"9", b"\xff\0"]
    q.put_all([{"keyBase64": b64(name)} for name in names])
    if state in ("leased", "dead"):
        claimed = q.claim()
    if state == "dead":
        q.retry(*claimed, dead=True)
    listed = q.walk(prefix=prefix, state=state, limit=2)
    assert list(map(key_bytes, listed)) == sorted(n for n in names if n.startswith(prefix))


def test_a_walk_sees_once_each_key_that_is_there_throughout(q):
    q.put_all(numbered(100))
    seen = []
    for number, page in enumerate(q.pages(limit=7)):
        assert len(page["items"]) <= 7
        seen += keys(page["items"])
        q.delete(seen[-1])
        q.put_all([{"key": f"before {number}"}, {"key": "k000099", "priority": number % 10}])
        q.claim(max=3)
    assert seen == keys(numbered(100))


@pytest.mark.parametrize("leased", [3, 1500])
def test_a_walk_finds_a_state_however_rare_or_common(q, leased):
    q.put_all(numbered(2500)[::-1])
    for first in range(0, leased, 1000):
        q.claim(max=min(leased - first, 1000))
    assert keys(q.walk(state="leased", limit=400)) == keys(numbered(2500))[-leased:]
    assert keys(q.walk(state="ready")) == keys(numbered(2500))[:-leased]


def test_a_walk_goes_on_past_the_longest_keys(q):
    prefix = "é" * (2 * KIB - 1)
    names = [prefix + end for end in ("aa", "ab", "ac")]
    q.put_all([{"key": name} for name in names])
    assert keys(q.walk(limit=1)) == keys(q.walk(limit=1, prefix=prefix)) == names


def test_a_page_stops_at_about_a_mebibyte(q):
    q.put_all(numbered(9, value="v" * 250 * KIB))
    pages = list(q.pages())
    assert [len(page["items"]) for page in pages] == [4, 4, 1]
    assert max(len(page.body) for page in pages) < MIB


def test_deleting_by_prefix_takes_every_state_and_no_neighbour(q):
    q.put_all([{"key": key} for key in ("dir/dead", "dir/leased")])
    q.retry(q.claim()[0], dead=True)
    q.put_all([{"key": key} for key in ("dir", "dir/", "dir.", "dir0", "Dir/x")])
    q.put("dir/delayed", delayMs=HOUR)
    q.delete_prefix("dir*").expect(deleted=0, more=False)
    q.delete_prefix("dir/").expect(deleted=4, more=False)
    assert keys(q.walk()) == ["Dir/x", "dir", "dir.", "dir0"]


def test_a_queue_is_listed_until_it_is_deleted(q):
    def listed():
        names, url = [], "/queues"
        while url:
            page = q.api.get(url).expect()
            names, url = names + page["queues"], page["next"]
        return names

    q.put("a")
    q.take()
    assert q.name in listed()
    q.api.delete(q.path).expect(204)
    assert q.name not in listed()


def test_queues_with_like_names_are_apart(stack, queue):
    names = [queue, queue.upper(), f"{queue}-items", f"{queue}-due0"]
    for name in names:
        assert Queue(stack, name).put("a", name) == "added"
    stack.api.delete(f"/queues/{queue}").expect(204)
    for name in names[1:]:
        assert Queue(stack, name).claim_one()["value"] == name
