"""What one member may write: its rates, and its share of a state or of a finite board."""

import time

import pytest
from boards import KIB, append, at_once, create, data, hold, info, key, poll, set_state, sized
from boards import state_of
from tokens import FAR, SECRET, admin_of, member, mint

UNTIMED = ("--member-events", 0, "--member-bytes", 0)


@pytest.fixture
def site(timed_stack):
    return timed_stack(secret=SECRET)


@pytest.fixture
def unhurried(timed_stack):
    return timed_stack(*UNTIMED, secret=SECRET)


def expect_limited(reply, flag, wait_ms):
    reply.problem(429, "rate_limited", flag).expect(429, pleaseWait=wait_ms)
    assert reply.headers["Retry-After"] == str(-(-wait_ms // 1000))


def test_events_of_every_kind_count_over_all_boards(site, board, new_name):
    ann, other = member(site, "ann"), new_name()
    append(ann, board, [{}] * 190)
    for _ in range(3):
        set_state(ann, other, {"ann": 1}, ttlMs=9000).expect(201)
    ann.post("/events", {"boards": [board, other, new_name()], "events": [{}, {}]}).expect(200)
    ann.delete(f"/boards/{board}/events/0").expect(204)
    before = info(ann, board)["nextSeq"]
    expect_limited(ann.post(f"/boards/{board}/events", [{}] * 30), "--member-events", 1500)
    expect_limited(set_state(ann, board, {"ann": 2}), "--member-events", 50)
    expect_limited(ann.post("/events", {"boards": [board, other], "events": {}}), "events", 100)
    expect_limited(ann.delete(f"/boards/{board}/events/1"), "--member-events", 50)
    info(ann, board).expect(nextSeq=before)
    append(member(site, "bob"), board, [{}] * 200)
    append(site.api.with_token(mint("append:*", sub="ann", exp=FAR)), board, [{}] * 1000)
    site.clock.advance(1499)
    ann.post(f"/boards/{board}/events", [{}] * 30).expect(429)
    site.clock.advance(1)
    append(ann, board, [{}] * 30)


def test_bytes_count_and_an_idle_member_saves_up_one_burst_at_most(site, board):
    ann = member(site, "ann")
    for _ in range(2):
        for _ in range(10):
            append(ann, board, sized(32 * KIB))
        expect_limited(ann.post(f"/boards/{board}/events", sized(16 * KIB)), "--member-bytes", 500)
        site.clock.advance(3_600_000)


def test_a_write_that_no_wait_would_let_in_is_too_large_and_costs_nothing(site, board):
    ann, boards = member(site, "ann"), [f"{board}-{n}" for n in range(201)]
    ann.post(f"/boards/{board}/events", [{}] * 201).problem(413, "too_large", 200, "member-events")
    ann.post("/events", {"boards": boards, "events": {}}).problem(413, "too_large", 201)
    large = sized(200 * KIB)
    ann.post(f"/boards/{board}/events", large * 2).problem(413, "too_large", "--member-bytes")
    append(ann, board, [{}] * 200)


def test_the_workers_of_a_host_share_one_allowance(own_stack, board):
    ann = member(own_stack("--member-bytes", 10, secret=SECRET, workers=4), "ann")
    path, started = f"/boards/{board}/events", time.monotonic()
    statuses = at_once(24, lambda _: ann.post(path, sized(100)).status)
    assert 1 <= statuses.count(201) <= 1 + (time.monotonic() - started) / 10
    assert set(statuses) <= {201, 429}


def test_one_sub_cannot_take_all_the_places_for_held_requests(timed_stack, board):
    stack = timed_stack("--max-held", 10, secret=SECRET)
    ann, bob = member(stack, "ann"), member(stack, "bob")
    held = [hold(stack, board, api=ann) for _ in range(9)]
    stack.tidings.hooks.wait_until_at("hold_rests", 9)
    ann.get(f"/boards/{board}/events", waitMs=1000).problem(503, "overloaded", "this sub")
    held.append(hold(stack, board, api=bob))
    stack.tidings.hooks.wait_until_at("hold_rests", 10)
    append(bob, board, {})
    assert [data(each.reply()) for each in held] == [[{}]] * 10


def test_a_member_has_a_share_of_keys_of_both_kinds(unhurried, board):
    ann = member(unhurried, "ann")
    set_state(ann, board, {f"ann/{n}": n for n in range(60)}).expect(201)
    set_state(ann, board, {f"ann/p{n}": n for n in range(40)}, ttlMs=1000).expect(201)
    set_state(ann, board, {"ann": 1}).problem(507, "full", "100 keys", "--member-keys")
    set_state(ann, board, {"ann/0": None, "ann": 1, "ann/p0": "now lasting"}).expect(201)
    set_state(member(unhurried, "anna"), board, {"anna": 1}).expect(201)
    unhurried.clock.advance(1000)
    set_state(ann, board, {f"ann/q{n}": n for n in range(40)}).expect(507)
    set_state(admin_of(unhurried), board, {"ann/1": None}).expect(201)
    set_state(ann, board, {f"ann/q{n}": n for n in range(40)}).expect(201)
    assert len(state_of(ann, board)) == 101


def test_a_member_over_its_bytes_can_shrink_and_leaves_nothing_behind(unhurried, board):
    ann, admin = member(unhurried, "ann"), admin_of(unhurried)
    set_state(admin, board, {"title": 1, "ann/older": 1}).expect(201)
    set_state(ann, board, {"ann": "x" * (64 * KIB - len('"ann":""'))}).expect(201)
    set_state(ann, board, {"ann/b": 1}, ttlMs=1000).problem(507, "full", "--member-state")
    set_state(admin, board, {"ann/c": "x" * 9000}).expect(201)
    set_state(ann, board, {"ann/c": "x" * 8000}).expect(201)
    set_state(ann, board, dict.fromkeys(["ann", "ann/c", "ann/older"])).expect(201)
    assert set(unhurried.redis.client.hkeys(key(unhurried, board, "state"))) == {".title", "bytes"}


def test_members_cannot_take_the_last_tenth_of_a_state(unhurried, board, new_name):
    ann, admin, heavy = member(unhurried, "ann"), admin_of(unhurried), new_name()
    for start in range(1, 9000, 1000):
        set_state(admin, board, dict.fromkeys(range(start, min(start + 1000, 9000)), 1)).expect(201)
    set_state(ann, board, {"ann": 1}).expect(201)
    set_state(admin, heavy, dict.fromkeys(range(15), "x" * 251_000)).expect(201)
    for name in (board, heavy):
        set_state(ann, name, {"ann/b": "x" * 20_000}).problem(507, "full", "nine tenths")
        set_state(admin, name, {"notice": "x" * 20_000}).expect(201)
    set_state(ann, board, {"ann": 2}).expect(201)


@pytest.mark.parametrize("keyed", [False, True], ids=["plain", "keyed"])
def test_members_cannot_take_the_last_tenth_of_a_finite_board(own_stack, board, keyed):
    stack = own_stack(*UNTIMED, "--max-board-bytes", "100K", secret=SECRET, workers=1)
    ann, admin = member(stack, "ann"), admin_of(stack)
    create(admin, board)
    append(ann, board, sized(89 * KIB))

    def write(n):
        headers = {"Idempotency-Key": str(n)} if keyed else {}
        api, body = (ann, sized(KIB)) if n % 2 else (admin, {})
        return api.post(f"/boards/{board}/events", body, headers=headers).status

    assert at_once(32, write) == [201, 507] * 16
    ann.post(f"/boards/{board}/events", sized(KIB)).problem(507, "full", "nine tenths")
    ann.delete(f"/boards/{board}/events/0").expect(204)
    append(ann, board, sized(KIB))
    assert data(poll(ann, board))[0] == {}
