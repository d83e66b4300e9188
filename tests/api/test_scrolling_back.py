"""Reading a board backwards, with `before`."""

import pytest
from boards import KIB, MIB, append, data, expect_reload, expire, numbered, poll, seqs, sized
from tokens import mint


def pages(api, url):
    while url:
        reply = api.get(url).expect(200, ready=True, pleaseReload=False)
        yield reply
        url = reply["previous"]


def test_pages_go_back_to_the_oldest_and_next_goes_on_from_each(anyone, admin, board):
    append(admin, board, numbered(7))
    token = mint(f"read:{board}")
    found = list(pages(anyone, f"/boards/{board}/events?before=now&limit=3&token={token}"))
    assert [seqs(page["events"]) for page in found] == [[4, 5, 6], [1, 2, 3], [0]]
    append(admin, board, numbered(7, 8))
    assert [data(anyone.get(page["next"]))[0] for page in found] == [{"n": 7}, {"n": 4}, {"n": 1}]
    assert seqs(poll(admin, board, before=99, limit=2)["events"]) == [6, 7]


def test_large_events_give_the_newest_that_fit_and_none_is_skipped(api, board):
    for size in [100, 250 * KIB] * 9:
        append(api, board, sized(size))
    found = list(pages(api, f"/boards/{board}/events?before=now"))
    assert len(found) == 3 and all(len(page.body) < MIB + KIB for page in found)
    assert [seq for page in found[::-1] for seq in seqs(page["events"])] == list(range(18))


def test_it_ends_where_the_kept_events_do(stack, api, new_name):
    board = new_name("small")
    poll(api, board, before="now").expect(200, events=[], previous=None)
    for n in range(8):
        append(api, board, {"n": n})
    assert data(poll(api, board, before=5).expect(200, previous=None)) == numbered(3, 5)
    lost = poll(api, board, before=2).expect(200, events=[], previous=None)
    expect_reload(api.get(lost["next"]), "expired")
    expire(stack, board)
    empty = poll(api, board, before="now").expect(200, events=[], previous=None)
    append(api, board, {"n": 8})
    assert data(api.get(empty["next"])) == [{"n": 8}]


@pytest.mark.parametrize("query", ["", "-1", "oldest", "<3", "3&from=0", "3&waitMs=5"])
def test_a_bad_place_is_refused(api, board, query):
    assert "before" in api.get(f"/boards/{board}/events?before={query}").expect(400)["detail"]
