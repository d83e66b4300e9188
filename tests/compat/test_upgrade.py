"""A release stores things and gives things out; then only its program is replaced. Redis keeps the
release's ACL, and the web server the release's configuration."""

import base64
import subprocess

import pytest

from harness import PROGRAM, Client, Redis, Stack, Web, as_least_privileged
from harness.acl import refusals
from harness.topologies import Cluster

SECRET = "a secret that outlives the program which first used it"
ONCE = {"Idempotency-Key": "order-7"}
QUOTED_ONCE = {"Idempotency-Key": '"order-8"'}
LARGE = "x" * 2000  # a value of this size is kept apart from its record


@pytest.fixture(scope="module", params=[Redis, Cluster])
def redis(request):
    server = request.param()
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Site:
    def __init__(self, stack, release):
        self.stack = stack
        command = ["token", "--secret-file", stack.secret_file, "--scope", "admin"]
        token = subprocess.check_output([release / "build/tidings", *command], text=True)
        self.token = token.strip()
        self.api = Client(stack.web.url).with_token(self.token)

    def upgrade(self):
        self.stack.tidings.program = PROGRAM
        self.stack.tidings.restart()


@pytest.fixture(params=["nginx", "apache"])
def site(request, release, redis, running):
    url = as_least_privileged(redis, tree=release)
    flags = ("--ttl", "1h", "--retain", "small-*=1h,3", "--max-attempts", "2")
    program = release / "build/tidings"
    stack = running(Stack(*flags, redis=redis, url=url, secret=SECRET, web=None, program=program))
    stack.web = running(Web(stack.dir, request.param, tree=release))
    yield Site(stack, release)
    assert not refusals(redis)


def test_cursors_and_events_carry_over(site, new_name):
    api, board, trimmed = site.api, new_name(), new_name("small")
    api.post(f"/boards/{board}/events", '{"n":12345678901234567890} {"n":"\\ud800"}').expect(201)
    whole = api.get(f"/boards/{board}/events").expect(200)
    middle = Client(api.url).get(f"/boards/{board}/events", limit=1, token=site.token)["next"]
    api.post(f"/boards/{trimmed}/events", [{}] * 3).expect(201)
    behind = api.get(f"/boards/{trimmed}/events", limit=1)["next"]
    several = api.get("/events", boards=f"{board},{trimmed}")["next"]
    site.upgrade()

    assert api.get(f"/boards/{board}/events")["events"] == whole["events"]
    assert Client(api.url).get(middle).expect(200)["events"] == whole["events"][1:]
    api.post(f"/boards/{board}/events", {"n": 3}, ifSeq=2).expect(201, seq=2)
    api.post(f"/boards/{trimmed}/events", [{}] * 2).expect(201, seq=3)
    assert [event["data"] for event in api.get(whole["next"])["events"]] == [{"n": 3}]
    assert sorted(event["seq"] for event in api.get(several)["events"]) == [2, 3, 4]
    api.get(behind).expect(200, pleaseReload=True, reason="expired")


def test_a_reader_of_a_board_whose_events_are_gone_is_not_told_to_reload(site, board):
    api = site.api
    api.post(f"/boards/{board}/events", {}).expect(201)
    at_head = api.get(f"/boards/{board}/events")["next"]
    api.delete(f"/boards/{board}").expect(204)
    site.upgrade()

    api.post(f"/boards/{board}/events", {"n": 1}).expect(201, seq=1)
    assert [event["seq"] for event in api.get(at_head).expect(200, ready=True)["events"]] == [1]


def test_state_and_idempotency_keys_carry_over(site, board):
    api, card = site.api, {"key": "card", "value": {"title": "é"}}
    api.post(f"/boards/{board}/state", [card, {"key": "old", "value": 1}], headers=ONCE).expect(201)
    api.post(f"/boards/{board}/events", {"n": 1}, headers=QUOTED_ONCE).expect(201, seq=2)
    before = api.get(f"/boards/{board}/state").expect(200)
    site.upgrade()

    api.get(f"/boards/{board}/state").expect(200, state=before["state"], cursor=before["cursor"])
    api.post(f"/boards/{board}/state", [card, {"key": "old", "value": 1}], headers=ONCE).expect(
        201, seq=0
    )
    api.post(f"/boards/{board}/events", {"n": 1}, headers=QUOTED_ONCE).expect(201, seq=2)
    api.post(f"/boards/{board}/state", card, headers=ONCE).problem(422, "idempotency_mismatch")
    api.post(f"/boards/{board}/state", {"key": "old", "value": None}).expect(201, seq=3)
    api.get(f"/boards/{board}/state").expect(200, state={"card": card["value"]})


def without_times(items):
    return [{name: value for name, value in item.items() if "Ms" not in name} for item in items]


def test_items_in_every_state_and_their_leases_carry_over(site, queue):
    api, path = site.api, f"/queues/{queue}"

    def put(*items):
        return api.post(f"{path}/items", list(items)).expect(200)["results"]

    def use(route, *keys, **options):
        body = {"leases": [leases[key] for key in keys], **options}
        return api.post(f"{path}/{route}", body).expect(200)["results"]

    held = ["leased", "parked", "deleted", "dead", "failing"]
    put(*({"key": key, "value": LARGE} for key in held), {"key": "finished", "version": 7})
    claimed = api.post(f"{path}/claim", {"max": 6, "leaseMs": 600_000})["items"]
    leases = {item["key"]: item["lease"] for item in claimed}
    use("ack", "finished")
    use("retry", "dead", dead=True, error="no such file")
    use("retry", "failing", delayMs=600_000, error="busy")
    api.delete(f"{path}/item", key="deleted").expect(204)
    raw = base64.b64encode(b"\xff\x00").decode()
    put({"key": "parked", "value": 2}, {"key": "later", "delayMs": 600_000})
    put({"key": "first"}, {"keyBase64": raw, "valueBase64": raw}, {"key": "urgent", "priority": 9})
    items, counts = api.get(f"{path}/items")["items"], api.get(path).expect(200)
    second_page = api.get(f"{path}/items", limit=4)["next"]
    site.upgrade()

    for old, new in zip(without_times(items), api.get(f"{path}/items")["items"], strict=True):
        assert old.items() <= new.items()
    names = ("ready", "delayed", "leased", "dead", "puts", "coalesced", "acked")
    api.get(path).expect(200, **{name: counts[name] for name in names})
    assert api.get(second_page)["items"][0]["key"] == items[4]["key"]
    assert put({"key": "finished", "version": 6}, {"key": "deleted"}) == ["stale", "parked"]
    assert use("extend", "leased", "parked") == ["extended", "superseded"]
    assert use("ack", "leased", "parked", "finished") == ["done", "requeued", "lost"]
    api.post(f"{path}/redrive", {}).expect(200, redriven=1)
    delivered = api.post(f"{path}/claim", {"max": 10})["items"]
    assert [item.get("key") for item in delivered] == ["urgent", "first", None, "parked", "dead"]
    assert [delivered[2]["valueBase64"], delivered[4]["value"]] == [raw, LARGE]
