"""Several boards on one poll or one stream."""

from urllib.parse import quote

import pytest
from boards import KIB, LONG_WAIT, MIB, append, expect_reload, expire, follow, head, numbered
from boards import key, poll, seqs, sized, wait_until_watched

from harness import Clock


@pytest.fixture
def a(new_name):
    return new_name("a")


@pytest.fixture
def b(new_name):
    return new_name("b")


def places(events):
    return [(event["board"], event["seq"]) for event in events]


def of(board, events):
    return [event for event in events if event["board"] == board]


def test_each_event_gains_its_board(api, a, b):
    append(api, a, numbered(2))
    append(api, b, {"n": 0})
    reply = api.get("/events", boards=f"{a},{b}").expect(ready=True, pleaseReload=False)
    assert set(reply.json) == {"ready", "next", "pleaseWait", "pleaseReload", "events"}
    for board in (a, b):
        assert of(board, reply["events"]) == [
            {**event, "board": board} for event in poll(api, board)["events"]
        ]
    append(api, b, {})
    assert places(api.get(reply["next"])["events"]) == [(b, 1)]


def test_a_list_of_one_board_is_still_a_list(api, a):
    append(api, a, {})
    assert places(api.get("/events", boards=a)["events"]) == [(a, 0)]
    expect_reload(api.get("/events", boards=a, from_=5), "ahead").expect(lost=[a])


def test_from_is_one_cursor_for_each_or_one_now_for_all(api, a, b):
    append(api, a, numbered(2))
    append(api, b, numbered(2))
    for start, expected in [
        ("now", []),
        ("now,1", [(b, 1)]),
        (f"-1,{head(api, b)}", [(a, 1)]),
        ("1, now", [(a, 1)]),
    ]:
        assert places(api.get("/events", boards=f"{a}, {b}", from_=start)["events"]) == expected


@pytest.mark.parametrize("route", ["/events", "/stream"])
def test_a_malformed_list_is_refused(api, route):
    api.get(route).problem(400, "invalid_argument", "boards")
    api.get(route, boards="").problem(400, "invalid_argument", "boards")
    api.get(route, boards="a,b,a").problem(400, "invalid_argument", "twice")
    api.get(route, boards=",".join(map(str, range(65)))).problem(400, "invalid_argument", 64)
    for names in ("a,", ",a", "a,,b", "a,b*", "a b"):
        api.get(route, boards=names).problem(400, "invalid_name")
    for start in ("0", "-1", "0,0,0", "0,", "0,soon"):
        api.get(route, boards="a,b", from_=start).problem(400, "invalid_cursor")


def test_the_last_of_64_boards_with_the_longest_names_wakes_a_poll(stack, api, board):
    names = [f"{board}.{n}.".ljust(128, "x") for n in range(64)]
    for name in names:
        append(api, name, {})
    url = api.get("/events", boards=",".join(names), waitMs=LONG_WAIT)["next"]
    held = api.send("GET", url)
    wait_until_watched(stack, names[-1])
    append(api, names[-1], {})
    assert places(held.reply()["events"]) == [(names[-1], 1)]


def test_a_reload_moves_only_the_boards_that_lost_events(stack, api, a, b, board):
    url = api.get("/events", boards=f"{a},{b},{board}", from_="now")["next"]
    for name in (a, b, board):
        append(api, name, numbered(2))
    expire(stack, a)
    expire(stack, board)
    reload = expect_reload(api.get(url), "expired").expect(lost=[a, board])
    assert places(api.get(reload["next"])["events"]) == [(b, 0), (b, 1)]


@pytest.mark.parametrize("limit", [1, 2, 3, 1000])
def test_busy_boards_cannot_starve_a_quiet_one(api, a, b, board, limit):
    for busy in (a, b, a, b):
        append(api, busy, "{}" * 1000)
    append(api, board, {})
    url, events = f"/events?boards={a},{b},{board}&limit={limit}", []
    for _ in range(3):
        reply = api.get(url).expect(pleaseWait=0)
        assert len(reply["events"]) == limit
        url, events = reply["next"], events + reply["events"]
    assert seqs(of(board, events)) == [0]


def test_large_events_share_a_reply_of_about_1_mib(api, board):
    names = [f"{board}.{n}" for n in range(8)]
    for name in names:
        append(api, name, sized(200 * KIB) * 2)
    url = f"/events?boards={','.join(names)}"
    assert len(api.get(url).expect(pleaseWait=0).body) < MIB + 257 * KIB
    events = follow(api, url, 16)
    assert all(seqs(of(name, events)) == [0, 1] for name in names)


def test_a_streams_id_holds_a_cursor_for_each_board(api, a, b):
    with api.stream("/stream", boards=f"{a},{b}", from_="now") as stream:
        assert stream.opening_id() == "0,0"
        for board in (b, a):
            append(api, board, {})
            assert places(stream.events(1)) == [(board, 0)]
            assert stream.last_id == f"{head(api, a)},{head(api, b)}"


def test_a_stream_resumes_exactly_after_any_message(api, a, b):
    for board in (a, b, a):
        append(api, board, numbered(2))
    with api.stream("/stream", boards=f"{a},{b}") as stream:
        messages = [stream.next() for _ in range(6)]
    for count, last in enumerate(messages[:-1], 1):
        resume = {"Last-Event-ID": last.id}
        with api.stream("/stream", boards=f"{a},{b}", from_="now", headers=resume) as stream:
            events = [message.data for message in messages[:count]] + stream.events(6 - count)
        assert (seqs(of(a, events)), seqs(of(b, events))) == ([0, 1, 2, 3], [0, 1])


def test_a_streams_reload_leaves_the_other_boards_where_they_were(stack, api, a, b):
    append(api, a, {})
    append(api, b, {})
    expire(stack, a)
    with api.stream("/stream", boards=f"{a},{b}", from_="0,0") as stream:
        reload = stream.next()
        assert (reload.event, reload.id) == ("reload", f"{head(api, a)},0")
        assert reload.data["lost"] == [a]
        assert places(stream.events(1)) == [(b, 0)]


def test_a_board_gets_the_room_that_the_others_leave(api, new_name):
    boards = [new_name() for _ in range(64)]
    append(api, boards[5], numbered(700))
    append(api, boards[63], numbered(40))
    reply = api.get("/events", boards=",".join(boards))
    assert seqs(of(boards[5], reply["events"])) == list(range(700))
    assert seqs(of(boards[63], reply["events"])) == list(range(40))


def bytes_read_for(stack, action):
    before = stack.redis.client.info("stats")["total_net_output_bytes"]
    result = action()
    stack.settle()
    return result, stack.redis.client.info("stats")["total_net_output_bytes"] - before


def test_catching_up_reads_little_more_than_it_delivers(private_stack):
    stack, boards = private_stack(clock=Clock()), [f"b{n}" for n in range(64)]
    for board in boards:
        append(stack.api, board, numbered(1000))
    reply, cost = bytes_read_for(stack, lambda: stack.api.get("/events", boards=",".join(boards)))
    assert len(reply["events"]) == 1000 and cost < len(reply.text) * 2


@pytest.mark.parametrize("size, count", [(256 * KIB, 1), (10 * KIB, 8)])
def test_large_events_on_64_boards_are_read_once(private_stack, size, count):
    stack, boards = private_stack(clock=Clock()), [f"b{n}" for n in range(64)]
    for board in boards:
        append(stack.api, board, sized(size) * count)
    names, total = ",".join(boards), 64 * count

    def by_stream():
        with stack.api.stream("/stream", boards=names) as stream:
            return stream.events(total)

    for read in (by_stream, lambda: follow(stack.api, f"/events?boards={names}", total)):
        events, cost = bytes_read_for(stack, read)
        assert sorted(places(events)) == sorted((name, n) for name in boards for n in range(count))
        assert cost < 1.2 * total * size
    _, cost = bytes_read_for(stack, lambda: stack.api.get("/events", boards=names, limit=1))
    assert cost < 2 * size + 64 * 200


def test_busy_boards_cannot_keep_out_a_large_event(api, board):
    busy = [f"{board}.{n}" for n in range(7)]
    for name in busy:
        append(api, name, sized(KIB) * 300)
    append(api, board, sized(256 * KIB))
    assert of(board, api.get("/events", boards=",".join([*busy, board]))["events"])


def test_oldest_stands_for_no_cursor_in_a_list(api, a, b):
    for board in (a, b):
        append(api, board, {})
    assert places(api.get("/events", boards=f"{a},{b}", from_="now,oldest")["events"]) == [(b, 0)]
    assert len(api.get("/events", boards=f"{a},{b}", from_="oldest")["events"]) == 2


@pytest.mark.parametrize("route", ["/events", "/stream"])
def test_damage_names_its_board(stack, api, a, b, route):
    stack.redis.client.set(key(stack, b, "seq"), "not ours")
    api.get(route, boards=f"{a},{b}").problem(500, "damaged_data").expect(500, boards=[b])


def test_any_name_survives_in_every_url(api, board):
    name = f"_{board}+x|y/z"
    path = "/boards/" + quote(name, safe="")
    urls = [
        api.get(f"{path}/events")["next"],
        api.get(f"{path}/state", waitMs=0.4)["next"],
        api.get(f"{path}/poll-url").text,
        api.get("/events", boards=f"{board},{name}", waitMs=1.5)["next"],
    ]
    api.post(f"{path}/events", {}).expect(201)
    assert [len(api.get(url)["events"]) for url in urls] == [1] * 4
    assert places(api.get(urls[-1])["events"]) == [(name, 0)]
    api.get(path).expect(board=name)
