"""Erasing an event. test_board_model.py has its effects on cursors and caps."""

import pytest
from boards import append, at_once, close, create, data, expire, hold, info, key, keys_of, poll
from boards import set_state, sized, state_of
from tokens import SECRET, admin_of, member

TEXT = "what must be forgotten"


def erase(api, board, seq):
    return api.delete(f"/boards/{board}/events/{seq}")


def stored_text(stack, board):
    client = stack.redis.client
    read = {"string": client.get, "hash": client.hgetall, "list": lambda k: client.lrange(k, 0, -1)}
    return str([read.get(client.type(name), str)(name) for name in keys_of(stack, board)])


def test_the_event_keeps_its_place_and_readers_are_told_once(stack, api, board):
    append(api, board, [{"n": 0}, {"text": TEXT}, {"n": 2}], headers={"Idempotency-Key": "k"})
    before, held = poll(api, board)["events"], hold(stack, board)
    assert TEXT in stored_text(stack, board)
    assert {reply.status for reply in at_once(8, lambda _: erase(api, board, 1))} == {204}
    (notice,) = held.reply()["events"]
    assert (notice["seq"], notice["erases"], notice["data"]) == (3, 1, {})
    erase(api, board, 3).expect(204)
    erased = {**before[1], "erased": True, "data": {}}
    assert poll(api, board)["events"] == [before[0], erased, before[2], notice]
    assert poll(api, board, from_=erased["cursor"])["events"] == [before[2], notice]
    assert api.get(f"/v1/stream/{board}").expect(200).json == [{"n": 0}, {}, {"n": 2}, {}]
    assert TEXT not in stored_text(stack, board)


def test_a_cache_that_revalidates_a_full_page_is_given_the_erasure(api, board):
    append(api, board, [{"text": TEXT}] * 1000)
    append(api, board, {})
    for seq in (0, 1):
        held = {"If-None-Match": api.get(f"/v1/stream/{board}").headers["ETag"]}
        api.get(f"/v1/stream/{board}", headers=held).expect(304)
        erase(api, board, seq).expect(204)
        assert api.get(f"/v1/stream/{board}", headers=held).expect(200).json[seq] == {}


def test_a_member_erases_only_its_own(guarded, admin, board):
    odd = 'a"n\\né'
    ann, bob = member(guarded, odd), member(guarded, "bob")
    for api in (ann, bob, admin):
        append(api, board, {"by": odd})
    for seq in (1, 2):
        erase(ann, board, seq).problem(403, "forbidden", "only")
    for api, seq in (ann, 0), (ann, 0), (admin, 1):
        erase(api, board, seq).expect(204)
    erase(bob, board, 0).expect(403)
    found = [(e.get("by"), e.get("erased"), e.get("erases")) for e in poll(ann, board)["events"]]
    assert found[:3] == [(odd, True, None), ("bob", True, None), (None, None, None)]
    assert found[3:] == [(odd, None, 0), (None, None, 1)]


@pytest.mark.parametrize(
    "change",
    ['{"key":"k","value":"%s"}', '{"value":"%s","key":"\\u006b"}']
    + ['{"key":"k","value":"%s","ttlMs":60000}'],
)
def test_a_value_that_the_state_still_holds_goes_too(stack, api, board, change):
    set_state(api, board, {"k": "older", "other": 1})
    api.post(f"/boards/{board}/state", change % TEXT).expect(201)
    erase(api, board, 0).expect(204)
    assert state_of(api, board) == {"k": TEXT, "other": 1}
    erase(api, board, 2).expect(204)
    assert state_of(api, board) == {"other": 1}
    assert data(poll(api, board, from_=4)) == [{}, {"key": "k", "value": None}]
    assert TEXT not in stored_text(stack, board)
    assert not stack.redis.client.exists(key(stack, board, "deadlines"))


def test_erasing_a_forged_change_does_not_delete_anothers_key(guarded, board):
    ann, bob = member(guarded, "ann"), member(guarded, "bob")
    set_state(bob, board, {"bob": 1}).expect(201)
    append(ann, board, {"key": "bob", "value": 1})
    erase(ann, board, 1).expect(204)
    assert state_of(ann, board) == {"bob": 1}


def test_what_cannot_be_erased_is_refused_and_left_alone(stack, api, board, new_name):
    append(api, board, {})
    for seq in (1, 2**53):
        erase(api, board, seq).problem(404, "not_found")
    for seq in ("-1", "now", "1-abc", "0.0"):
        erase(api, board, seq).problem(400, "invalid_argument", seq)
    expire(stack, board)
    erase(api, board, 0).problem(410, "gone")
    info(api, board).expect(nextSeq=1)

    closed, text = new_name(), new_name()
    create(api, closed)
    close(api, closed, {"text": TEXT})
    erase(api, closed, 0).problem(409, "closed", "delete the board")
    api.put(f"/v1/stream/{text}", TEXT, headers={"Content-Type": "text/plain"}).expect(201)
    erase(api, text, 0).problem(409, "wrong_type", "text/plain")
    assert TEXT in api.get(f"/v1/stream/{text}").text and TEXT in poll(api, closed).text


def test_an_owner_can_erase_on_a_full_board_and_a_full_redis(private_stack, board):
    stack = private_stack("--max-board-bytes", "1K", secret=SECRET)
    admin = admin_of(stack)
    create(admin, board)
    append(member(stack, "ann"), board, {"n": 0})
    append(admin, board, sized(840))
    admin.post(f"/boards/{board}/events", {}).expect(507)
    erase(member(stack, "ann"), board, 0).problem(507, "full")
    stack.redis.client.config_set("maxmemory", 1)
    erase(admin, board, 0).expect(204)
    admin.post("/revocations", {"sub": "ann"}).expect(201)
    assert data(poll(admin, board))[::2] == [{}, {}]
