"""How long events are kept, and what a reader is told when its place is gone."""

import pytest
from boards import KIB, append, data, expect_reload, expect_unused, expire, flush, head, info, key
from boards import numbered, poll, restore, seqs, sized, snapshot


@pytest.fixture
def small(new_name):
    """A board that keeps five events."""
    return new_name("small")


def test_a_list_expires_but_its_numbers_go_on(timed, new_name):
    api, board = timed.api, new_name("brief")
    behind = poll(api, board)["next"]
    append(api, board, numbered(2))
    current = head(api, board)
    timed.clock.advance(1000)
    info(api, board).expect(count=2)
    timed.clock.advance(1)
    info(api, board).expect(count=0, firstSeq=2, nextSeq=2, cursor=current)
    assert data(poll(api, board)) == data(poll(api, board, from_=current)) == []
    assert current in expect_reload(api.get(behind), "expired")["next"]
    append(api, board, {}).expect(201, seq=2)


def test_an_append_renews_the_expiry_and_a_read_does_not(timed, board):
    append(timed.api, board, {})
    timed.clock.advance(30_000)
    poll(timed.api, board)
    info(timed.api, board).expect(expiresInMs=20_000)
    append(timed.api, board, {})
    info(timed.api, board).expect(expiresInMs=50_000)


def test_an_up_to_date_reader_outlasts_any_number_of_expiries(stack, api, board):
    url = poll(api, board)["next"]
    for n in range(3):
        append(api, board, {"n": n})
        reply = api.get(url)
        assert data(reply) == [{"n": n}]
        expire(stack, board)
        url = api.get(reply["next"]).expect(pleaseReload=False, events=[])["next"]


def test_a_reload_leads_to_the_head(stack, api, board):
    append(api, board, numbered(3))
    expire(stack, board)
    append(api, board, {"n": 3})
    reload = expect_reload(poll(api, board, from_=2, limit=1), "expired")
    append(api, board, numbered(4, 6))
    assert data(api.get(reload["next"])) == numbered(4, 5)


def test_a_busy_board_drops_its_oldest(api, small):
    append(api, small, numbered(5))
    cursors = [event["cursor"] for event in poll(api, small)["events"]]
    append(api, small, numbered(5, 8))
    info(api, small).expect(firstSeq=3, nextSeq=8, count=5)
    expect_reload(poll(api, small, from_=cursors[1]), "expired")
    for start in (cursors[2], 3, None, -100):
        assert data(poll(api, small, from_=start)) == numbered(3, 8)


def test_a_batch_may_not_be_more_than_the_board_keeps(api, small):
    api.post(f"/boards/{small}/events", numbered(6)).problem(413, "too_large", 5)
    expect_unused(api, small)


def test_a_cursor_past_the_head_is_ahead(api, board):
    expect_reload(poll(api, board, from_=1), "ahead")
    append(api, board, numbered(2))
    assert head(api, board) in expect_reload(poll(api, board, from_=3), "ahead")["next"]


def test_after_a_flush_reused_numbers_do_not_fool_a_reader(stack, api, board):
    append(api, board, numbered(2))
    cursor = head(api, board)
    flush(stack, board)
    expect_reload(poll(api, board, from_=cursor), "ahead")
    append(api, board, numbered(2))
    expect_reload(poll(api, board, from_=cursor), "reset")
    append(api, board, {"n": 2})
    expect_reload(poll(api, board, from_=cursor), "reset")
    assert data(poll(api, board, from_=2)) == numbered(2, 3), "a bare number skips this check"


@pytest.mark.parametrize("dropped_by", ["expiry", "expiry and an append", "trimming"])
def test_a_reset_is_noticed_when_the_event_before_the_cursor_is_gone(stack, api, small, dropped_by):
    append(api, small, numbered(2))
    cursor = head(api, small)
    flush(stack, small)
    append(api, small, numbered(2))
    if dropped_by != "trimming":
        expire(stack, small)
    if dropped_by != "expiry":
        append(api, small, numbered(2, 7))
    expect_reload(poll(api, small, from_=cursor), "reset")


def test_a_restore_reloads_only_the_readers_who_saw_what_it_lost(stack, api, board):
    append(api, board, {"n": 0})
    before, backup = head(api, board), snapshot(stack, board)
    append(api, board, {"lost": True})
    after = head(api, board)
    restore(stack, backup)
    append(api, board, numbered(1, 3))
    expect_reload(poll(api, board, from_=after), "reset")
    assert data(poll(api, board, from_=before)) == numbered(1, 3)


def test_a_cursor_from_another_board_is_a_reset(api, board, small):
    append(api, board, {})
    append(api, small, {})
    expect_reload(poll(api, board, from_=head(api, small)), "reset")


def test_large_numbers_stay_exact(stack, api, board):
    start = 10**15 + 1
    stack.redis.client.set(key(stack, board, "seq"), start)
    cursor = head(api, board)
    append(api, board, numbered(2), ifSeq=start).expect(201, seq=start, nextSeq=start + 2)
    assert seqs(poll(api, board, from_=cursor)["events"]) == [start, start + 1]


def test_retention_flags(private_stack):
    rules = ["dash-main=2h", "dash-*=24h,4", "dash-late=1m", "day=1d"]
    api = private_stack("--ttl", "10m", "--max-events", 3, *(f"--retain={r}" for r in rules)).api
    for board, minutes, kept in [
        ("other", 10, 3),
        ("dash-main", 120, 3),
        ("dash-late", 1440, 4),
        ("day", 1440, 3),
        ("days", 10, 3),
    ]:
        append(api, board, numbered(3))
        append(api, board, numbered(3))
        reply = info(api, board).expect(count=kept)
        assert minutes - 1 < reply["expiresInMs"] / 60_000 <= minutes, reply


def test_a_board_drops_its_oldest_past_its_bytes(private_stack):
    stack = private_stack("--max-board-bytes", "1M")
    api, event = stack.api, sized(100 * KIB)
    api.post("/boards/57/events", event * 11).problem(413, "too_large")
    for _ in range(3):
        append(api, "57", event * 6)
    info(api, "57").expect(firstSeq=8, count=10)
    expect_reload(poll(api, "57", from_=7), "expired")

    expire(stack, "57")
    append(api, "57", event * 5)
    append(api, "57", event * 5)
    info(api, "57").expect(firstSeq=18, count=10)


def test_the_default_caps_are_10000_events_and_16_mib(api, new_name):
    many, large = new_name(), new_name()
    for _ in range(11):
        append(api, many, "{}" * 1000)
    info(api, many).expect(firstSeq=1000, count=10_000)
    for _ in range(5):
        append(api, large, sized(255 * KIB) * 14)
    info(api, large).expect(count=64)
