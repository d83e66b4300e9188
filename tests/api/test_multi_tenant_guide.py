"""The code of multi-tenant.md, as it is written, under the package's base path."""

import re
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from tokens import SECRET, mint

from harness import Stack, wait_until
from harness.manual import examples

GUIDE = "multi-tenant.md"
KINDS = ("room", "people", "read", "inbox", "seen")


@pytest.fixture(scope="module")
def server():
    env = dict(re.findall(r'(\w+)="(.*)"', *examples(GUIDE, "ini")))
    with Stack("--member-events", 0, secret=SECRET, base_path="/live", env=env) as stack:
        yield stack


@pytest.fixture
def admin(server):
    return server.api.with_token(mint("admin"))


@pytest.fixture
def guide(server, monkeypatch):
    """The guide's functions. `kicked` has the pairs of a sub and a room that it is not in."""
    monkeypatch.setenv("TIDINGS_SECRET", SECRET)
    monkeypatch.setenv("no_proxy", "*")
    kicked = set()
    backend = {"kicked": kicked, "is_in_room": lambda *pair: pair not in kicked}
    exec("\n".join(examples(GUIDE, "python", names={"https://example.com": server.url})), backend)
    return SimpleNamespace(**backend, globals=backend)


def board(name):
    return f"/live/boards/{quote(name, safe='')}"


@pytest.mark.parametrize("text", ["site admin", "*", "a~b", "a/b", "a:b", "a\n", "", "a" * 31])
def test_text_that_is_no_id_is_refused_everywhere(guide, text):
    for ids in [(text, "ann", "general"), ("acme", text, "general"), ("acme", "ann", text)]:
        for function in (guide.room_token, guide.erase_messages):
            with pytest.raises(PermissionError):
                function(*ids)
    with pytest.raises(PermissionError):
        guide.offboard(text, [])


def test_a_token_opens_one_room_of_one_tenant(server, guide):
    tenant, user, room = (letter * 30 for letter in "tur")
    api = server.api.with_token(guide.room_token(tenant, user, f"{tenant}:{room}"))
    own = [f"{kind}/{tenant}:{room}" for kind in ("room", "people", f"read/{tenant}:{user}")]
    others = [f"room/{tenant}:{room}2", f"room/{tenant}2:{room}", f"read/{tenant}:bob/{room}"]
    statuses = [api.post(f"{board(name)}/events", {}).status for name in own + others]
    assert statuses == [201] * 3 + [403] * 3


def test_a_kick_ends_one_room_even_while_a_token_is_being_minted(server, guide):
    def status(token, room):
        return server.api.with_token(token).get(board(f"room/{room}")).status

    def kick_during_the_look_up(sub, room):
        guide.revoke("kick", ["ann"])
        return True

    namesake = guide.room_token("kick2", "ann", "general")
    guide.globals["is_in_room"] = kick_during_the_look_up
    late = guide.room_token("kick", "ann", "general")
    guide.globals["is_in_room"] = guide.is_in_room
    guide.kicked.add(("kick:ann", "kick:general"))
    assert (status(late, "kick:general"), status(namesake, "kick2:general")) == (401, 200)
    with pytest.raises(PermissionError):
        guide.room_token("kick", "ann", "general")
    wait_until(lambda: status(guide.room_token("kick", "ann", "other"), "kick:other") == 200)


def test_erasing_finds_a_users_messages_on_every_page(server, admin, guide):
    events = board("room/erase:general") + "/events"
    for user, count in [("ann", 2), ("bob", 1000), ("ann", 1)]:
        api = server.api.with_token(guide.room_token("erase", user, "general"))
        api.post(events, [{"text": user}] * count).expect(201)
    for _ in range(2):
        guide.erase_messages("erase", "ann", "general")
    kept = admin.get(events)["events"] + admin.get(events, from_=1000)["events"]
    texts = [event["data"].get("text") for event in kept]
    assert texts == [None] * 2 + ["bob"] * 1000 + [None] * 4  # Hers, and three notices.


def test_offboarding_leaves_nothing_of_one_tenant_and_all_of_another(server, admin, guide):
    def keys_of(tenant):
        return sorted(server.redis.client.keys(f"kanbo:[bq]*/{tenant}:*"))

    for tenant in ("acme", "acme2"):
        rooms = [f"room/{tenant}:{n}" for n in range(1000)]
        for boards in (rooms, [f"{kind}/{tenant}:ann" for kind in KINDS]):
            admin.post("/live/events", {"boards": boards, "events": [{}]}).expect()
        for name in ("imports", "mail"):
            item = {"key": "a", "log": True}
            admin.post(f"/live/queues/jobs%2F{tenant}:{name}/items", item).expect()
    last_user = server.api.with_token(guide.room_token("acme", "1000", "general"))
    others = keys_of("acme2")
    assert len(keys_of("acme")) == len(others) > 3000

    guide.offboard("acme", [f"{n}" for n in range(1001)])
    assert (keys_of("acme"), keys_of("acme2")) == ([], others)
    last_user.post(board("room/acme:general") + "/events", {}).problem(401, "token_revoked")
