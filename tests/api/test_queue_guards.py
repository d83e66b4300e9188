"""Deleting, redriving and releasing only what an operator was shown."""

import pytest
from queues import HOUR, Queue, keys, numbered


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def delete_if(q, key, tag):
    return q.api.delete(f"{q.path}/item", key=key, ifTag=tag)


def test_a_key_that_was_put_since_it_was_shown_is_not_deleted(q):
    q.put("a", dead=True)
    tag = q.item("a")["tag"]
    q.put("a", "new")
    before = q.snapshot()
    delete_if(q, "a", tag).problem(409, "changed")
    q.post("redrive", {"keys": ["a"], "ifTag": tag}).problem(409, "changed")
    assert q.snapshot() == before
    delete_if(q, "a", q.walk()[0]["tag"]).expect(204)
    delete_if(q, "a", tag).problem(404, "not_found")


def test_any_tag_tells_whether_there_was_something_to_delete(q):
    q.put("a")
    assert [delete_if(q, "a", "*").status for _ in range(2)] == [204, 404]


def test_a_lease_is_released_only_if_it_is_the_one_that_was_shown(q):
    q.put("a")
    item = q.claim_one()
    guarded = {"keys": ["a"], "ifTag": q.item("a")["tag"]}
    q.extend(item, leaseMs=HOUR)
    q.post("release", guarded).expect(released=1)
    q.claim_one()
    q.post("release", guarded).problem(409, "changed")


@pytest.mark.parametrize("state, matching", [("dead", 3), ("dead", 1200), ("delayed", 3)])
def test_counting_and_deleting_in_a_state_get_past_any_number_of_others(q, state, matching):
    items = numbered(2300)
    for item in items[-matching:]:
        item.update({"dead": True} if state == "dead" else {"delayMs": HOUR})
    q.put_all([*items, {**items[-1], "key": "other"}])
    assert q.count(prefix="k") == 2300 and q.count(prefix="k", state=state) == matching
    steps = q.steps("DELETE", "items", prefix="k", state=state)
    assert sum(step["deleted"] for step in steps) == matching
    q.counts().expect(ready=2300 - matching, **{state: 1})


def test_what_came_or_died_after_a_count_is_not_deleted_with_it(q):
    q.put_all([{"key": "shown", "dead": True}, {"key": "dies later"}])
    before = q.api.get(f"{q.path}/count", state="dead").expect(count=1)["before"]
    q.retry(q.claim_one(), dead=True)
    q.put("comes later")
    for state, deleted in [("dead", 1), ("ready", 0)]:
        q.api.delete(f"{q.path}/items", state=state, before=before).expect(deleted=deleted)
    assert keys(q.walk()) == ["comes later", "dies later"]


def test_what_became_ready_or_leased_after_a_count_is_not_deleted_with_it(q):
    q.put_all([{"key": key} for key in ("leased", "retried", "claimed", "ready")])
    q.put_all([{"key": "redriven", "dead": True}])
    _, retried = q.claim(max=2)
    before = q.api.get(f"{q.path}/count", state="ready").expect(count=2)["before"]
    q.pass_time(1)  # A lease's start is known to the millisecond.
    q.claim_one(max=1)
    q.retry(retried, delayMs=0)
    q.post("redrive").expect(redriven=1)
    for state in ("ready", "leased"):
        q.api.delete(f"{q.path}/items", state=state, before=before).expect(deleted=1)
    assert keys(q.walk()) == ["claimed", "redriven", "retried"]


def test_redriving_all_takes_each_item_once_though_they_die_again(q):
    q.put_all(numbered(1500, dead=True))
    before = q.post("redrive").expect(redriven=1000, more=True)["before"]
    q.retry(*q.claim(), dead=True)
    q.post("redrive", {"before": before}).expect(redriven=500, more=False, before=before)
    q.counts().expect(ready=500, dead=1000)


@pytest.mark.parametrize("route", ["", "/items?state=ready", "/item?key=a"])
def test_a_delete_with_options_in_its_body_deletes_nothing(q, route):
    q.put("a", group="ann")
    q.api.request("DELETE", q.path + route, {"group": "bob"}).problem(400, "invalid_argument")
    q.counts().expect(ready=1)
    assert q.api.request("DELETE", q.path + route, {}).status < 300


def test_a_redrive_of_the_group_null_takes_only_items_without_a_group(q):
    q.put_all([{"key": "a", "dead": True}, {"key": "b", "dead": True, "group": "ann"}])
    q.post("redrive", {"group": None}).expect(redriven=1)
    q.item("b").expect(state="dead")
