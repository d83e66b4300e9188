"""What a released host does to a finite board, as app/docs/redis-keys.md tells it."""

import pytest


@pytest.fixture
def hosts(release, private_stack, board):
    new = private_stack()
    old = private_stack(redis=new.redis, program=release / "build/tidings")
    new.api.put(f"/boards/{board}", {}).expect(201)
    return old.api, new.api


def test_it_reads_the_events_and_cannot_make_them_expire(hosts, board):
    old, new = hosts
    events = f"/boards/{board}/events"
    old.post(events, {"n": 0}).problem(500, "damaged_data")
    new.post(events, {"n": 1}).expect(201, seq=0)
    old.post(events, {"n": 2}).problem(500, "damaged_data")
    old.post(f"/boards/{board}/state", {"key": "a", "value": 1}).problem(500, "damaged_data")
    old.get(events).expect(events=new.get(events)["events"])
    new.get(f"/boards/{board}").expect(count=1, finite=True, expiresInMs=None)
    new.get(f"/boards/{board}/state").expect(state={})


def test_after_its_delete_readers_are_told_to_reload(hosts, board):
    old, new = hosts
    new.post(f"/boards/{board}/events", {}).expect(201)
    old.delete(f"/boards/{board}").expect(204)
    new.get(f"/boards/{board}/events").expect(pleaseReload=True)
    old.delete(f"/boards/{board}", purge=True).expect(204)
    new.put(f"/boards/{board}", {}).expect(201)
