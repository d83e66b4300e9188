"""Listing boards and queues by prefix, and purging boards so."""

from urllib.parse import quote

import pytest
from boards import append, create, expect_reload, hold, keys_of, set_state
from tokens import mint


def walk(api, method, url, field):
    while url:
        page = api.request(method, url).expect(200)
        yield page[field]
        url = page["next"]


def listed(api, kind, prefix):
    return {name for page in walk(api, "GET", f"/{kind}?prefix={prefix}", kind) for name in page}


def write(api, name):
    append(api, quote(name, safe=""), {})
    api.post(f"/queues/{quote(name, safe='')}/items", {"key": "k", "log": True}).expect(200)


@pytest.mark.parametrize("kind, scope", [("boards", "read"), ("queues", "inspect")])
def test_a_tenant_lists_its_own_names_and_no_others(anyone, admin, new_name, kind, scope):
    tenant = new_name()
    for name in (f"{tenant}/a", f"{tenant}/b", f"{tenant}2/a", tenant):
        write(admin, name)
    own = anyone.with_token(mint(f"{scope}:{tenant}/* {scope}:{tenant}"))
    assert listed(own, kind, f"{tenant}/") == {f"{tenant}/a", f"{tenant}/b"}
    assert listed(own, kind, f"{tenant}/b") == {f"{tenant}/b"}
    for prefix in (tenant, ""):
        own.get(f"/{kind}", prefix=prefix).problem(403, "forbidden", f"{scope}:{prefix}*")
    own.get(f"/{kind}", prefix=f"{tenant}/*").problem(400, "invalid_name", "no *")
    anyone.get(f"/{kind}", prefix="public-").problem(401, "unauthorized")


@pytest.mark.parametrize("query", [{}, {"prefix": ""}, {"prefix": "other"}])
def test_a_refused_listing_names_the_patterns_that_the_token_has(anyone, query):
    def patterns(kind, scope, **claims):
        reply = anyone.with_token(mint(scope, **claims)).get(f"/{kind}", **query)
        reply.problem(403, "forbidden")
        return reply["patterns"]

    scope = "read:a* own:b member:c* append:d read:q~* inspect:e* work:f manage:g put:h openid"
    assert patterns("boards", scope, sub="ann") == ["a*", "b", "c*"]
    assert patterns("boards", scope, sub="no/member") == ["a*", "b"]
    assert patterns("queues", scope) == ["e*", "f", "g"]
    assert patterns("boards", "read:a own:a own:ab") == ["a", "ab"]
    assert patterns("boards", "metrics inspect:*") == patterns("queues", "read:*") == []
    assert "patterns" not in anyone.get("/boards", **query).expect(401).json


@pytest.mark.parametrize("kind, scope", [("boards", "read:*"), ("queues", "inspect:*")])
def test_a_token_for_all_names_lists_them_with_the_empty_prefix(anyone, admin, board, kind, scope):
    write(admin, board)
    own = anyone.with_token(mint(scope))
    own.get(f"/{kind}").expect(403, patterns=["*"])
    assert board in listed(own, kind, "")


def test_a_prefix_does_not_reach_a_board_through_its_keys_suffix(admin, board):
    write(admin, board)
    for prefix in (f"{board}-", f"{board}-s"):
        assert listed(admin, "boards", prefix) == set()
        assert sum(walk(admin, "DELETE", f"/boards?prefix={prefix}&purge=true", "deleted")) == 0


def test_a_purge_leaves_no_key_of_those_boards_and_tells_their_readers(
    guarded, anyone, admin, new_name
):
    tenant, neighbour = (name := new_name()) + ":", name + "2:a"
    boards = [f"{tenant}{n}-a" for n in range(1000)]
    admin.post("/events", {"boards": boards, "events": {}}, headers={"Idempotency-Key": "k"})
    set_state(admin, boards[0], {"k": 1}).expect(201)
    create(admin, f"{tenant}deleted")
    admin.delete(f"/boards/{tenant}deleted").expect(204)
    append(admin, neighbour, {})
    held, owner = hold(guarded, boards[1], api=admin), anyone.with_token(mint(f"own:{tenant}*"))
    pages = list(walk(owner, "DELETE", f"/boards?prefix={tenant}&purge=true", "deleted"))
    assert sum(pages) == 1001 and len(pages) > 1
    assert keys_of(guarded, tenant) == [] and len(keys_of(guarded, neighbour)) == 3
    expect_reload(held.reply(), "ahead")


@pytest.mark.parametrize("query", ["", "purge=true", "prefix=&purge=true", "prefix=%s"])
def test_a_purge_needs_a_prefix_and_saying_so(admin, board, query):
    append(admin, board, {})
    admin.delete("/boards?" + query.replace("%s", board)).problem(400, "invalid_argument", "prefix")
    assert listed(admin, "boards", board) == {board}
