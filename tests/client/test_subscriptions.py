"""connect().subscribe(), in Node."""

import pytest

from browser.website import SECRET, token
from harness import wait_until

either_way = pytest.mark.parametrize("stream", [True, False], ids=["stream", "poll"])


@either_way
def test_64_boards_share_a_request_and_the_next_opens_another(node, stream):
    script = """
    const live = connect({ url, stream });
    const all = range(70).map(() => recorder());
    const subscribe = (n) => live.subscribe(`${a}-${n}`, all[n]);
    range(64).forEach(subscribe);
    await until(waiting, [64]);
    const extra = [64, 65, 66, 67, 68, 69].map(subscribe);
    await until(waiting, [64, 6]);
    for (const n of range(70)) await live.append(`${a}-${n}`, { n });
    await until(() => all.map(({ seen }) => seen.events), range(70).map((n) => [n]));
    extra.forEach((subscription) => subscription.close());
    await until(waiting, [64]);
    live.close();"""
    node(script, stream=stream)


def test_long_names_are_spread_over_requests_that_a_web_server_takes(node):
    script = """
    const live = connect({ url });
    const [names, all] = [range(64).map((n) => `${a}${n}`.padEnd(128, "@")), recorder()];
    for (const name of names) live.subscribe(name, all);
    await until(() => waiting().every(Boolean) && waiting().reduce((x, y) => x + y), 64);
    for (const [n, name] of names.entries()) await live.append(name, { n });
    await until(() => all.seen.events.length, 64);
    same(all.seen.errors, []);
    live.close();"""
    node(script)


@either_way
def test_adding_and_closing_loses_and_repeats_nothing_on_the_others(node, stream):
    script = """
    const live = connect({ url, stream });
    const steady = recorder();
    live.subscribe(a, steady);
    const visits = [];
    let written = 0;
    const writing = (async () => {
      for (; visits.length < 60; written++) await live.append(a, { n: written });
    })();
    for (const n of range(60)) {
      const visit = recorder({ from: [undefined, "now", -3][n % 3] });
      const subscription = live.subscribe(n % 2 ? a : `${b}-${n}`, visit);
      await sleep(n % 7 * 3);
      visits.push(visit);
      if (n % 4 < 2) subscription.close();
    }
    await writing;
    await live.append(a, { n: written });
    await until(() => steady.seen.events, range(written + 1));
    for (const [n, { seen }] of visits.entries()) {
      if (n % 4 === 3) await until(() => seen.events.at(-1), written);
      same(seen.events, range(seen.events.length).map((i) => seen.events[0] + i));
    }
    same([steady.seen.statuses, steady.seen.losses], [["connecting", "live"], []]);
    await until(waiting, [16]);
    live.close();"""
    node(script, stream=stream)


def test_an_append_just_after_subscribing_from_now_arrives_and_the_cursor_resumes(node):
    script = """
    const slowReads = async (to, init) => (await sleep(init.body ? 0 : 100), fetch(to, init));
    const live = connect({ url, fetch: slowReads });
    await live.append(a, { n: "before" });
    const events = [];
    const room = live.subscribe(a, { from: "now", onEvent: (event) => events.push(event) });
    await live.append(a, { n: 1 });
    await until(() => events.map(({ board, data }) => [board, data.n]), [[a, 1]]);
    room.close();
    same(room.cursor, events[0].cursor);
    await live.append(a, { n: 2 });
    const later = recorder({ from: room.cursor });
    live.subscribe(a, later);
    await until(() => later.seen.events, [2]);
    same(events.length, 1);
    live.close();"""
    node(script)


def test_the_cursor_of_a_subscription_closed_by_its_handler_skips_nothing(node):
    script = """
    const live = connect({ url });
    await live.append(a, numbered(range(10)));
    let closed;
    const room = live.subscribe(a, { onEvent: ({ seq }) => seq === 3 && (closed = !room.close()) });
    await until(() => closed);
    same(parseInt(room.cursor), 4);"""
    node(script)


@either_way
def test_a_loss_reaches_only_its_own_subscriptions(node, stream):
    script = """
    const live = connect({ url, stream });
    const [lost, other, state] = [recorder(), recorder(), recorder()];
    await live.setState(c, { key: "k", value: 1 });
    live.subscribe(a, lost);
    live.subscribe(b, other);
    live.subscribe(c, { onState: (values) => state.seen.states.push(values) });
    await live.append(a, { n: 1 });
    await until(() => lost.seen.events, [1]);
    await until(waiting, [3]);
    const purge = (name) => request(`${url}/boards/${name}?purge=true`, { method: "DELETE" });
    await Promise.all([a, c].map(purge));
    await live.append(b, { n: 2 });
    await until(() => [lost.seen.losses, state.seen.states], [["ahead"], [{ k: 1 }, {}]]);
    await live.append(a, { n: 3 });
    await until(() => [lost.seen.events, other.seen.events], [[1, 3], [2]]);
    same([other.seen.losses, other.seen.statuses], [[], ["connecting", "live"]]);
    await until(waiting, [3]);
    live.close();"""
    node(script, stream=stream)


def test_a_loss_is_not_hidden_by_a_newer_subscription_to_the_same_board(node):
    script = """
    let isDown = false;
    const failing = (to, init) =>
      isDown && `${to}`.includes("boards=") ? Promise.reject(new TypeError()) : fetch(to, init);
    const live = connect({ url, fetch: failing });
    const [old, fresh] = [recorder(), recorder()];
    await live.append(a, numbered([0, 1]));
    live.subscribe(a, old);
    await until(waiting, [1]);

    isDown = true;
    live.subscribe(b);
    await until(() => old.seen.status, "reconnecting");
    await request(`${url}/boards/${a}?purge=true`, { method: "DELETE" });
    live.subscribe(a, fresh);
    await live.append(a, numbered([10, 11, 12]));
    isDown = false;

    await until(() => fresh.seen.events, [10, 11, 12]);
    same(old.seen.events, [0, 1]);
    await until(() => old.seen.losses, ["reset"]);
    live.close();"""
    node(script)


def test_a_number_names_a_board(node):
    script = """
    const live = connect({ url });
    const [board, heard] = [Date.now(), recorder({ from: "now" })];
    live.subscribe(board, heard);
    await live.append(`${board}`, { n: 1 });
    await until(() => requests.some(({ url }) => url.pathname === "/stream"));
    await live.append(board, { n: 2 });
    await until(() => heard.seen.events, [1, 2]);
    live.close();"""
    node(script)


def test_a_member_cannot_pose_with_a_key_of_any_type(node, locked_site, board):
    script = """
    const live = connect({ url, token: ann });
    const heard = recorder({ onState() {} });
    live.subscribe(board, heard);
    const keys = ["bob", 7, ["bob"], null, { toString: 1 }, "ann/tab", undefined];
    await live.append(board, keys.map((key, n) => ({ key, value: null, n })));
    await until(() => heard.seen.events, [5, 6]);
    live.close();"""
    node(script, on=locked_site, board=board, ann=token(f"member:{board}", sub="ann"))


def test_a_loss_that_nobody_handles_is_reported(node):
    script = """
    const live = connect({ url });
    await live.append(a, { n: 1 });
    await request(`${url}/boards/${a}`, { method: "DELETE" });
    const complaints = [];
    console.error = (error) => complaints.push(error.message);
    const room = recorder({ from: 0, onReload: undefined });
    live.subscribe(a, room);
    await until(() => [room.seen.status, complaints], ["stale", [`Missed events: ${a}`]]);
    live.close();"""
    node(script)


@pytest.mark.parametrize("later", [[], [2, 3]], ids=["nothing kept", "some kept"])
def test_with_no_cursor_a_lost_beginning_is_told_and_then_what_is_kept(node, timed_site, later):
    script = """
    const live = connect({ url });
    await live.append(a, { n: 1 });
    await realFetch(`${clockUrl}/3600001`, { method: "POST" });
    for (const n of later) await live.append(a, { n });
    const [told, silent] = [[], recorder({ from: "oldest" })];
    const room = live.subscribe(a, {
      onReload: async ({ reason }) => told.push(await sleep(20, reason)),
      onEvent: ({ data }) => told.push(data.n),
    });
    same(room.cursor, undefined);
    live.subscribe(a, silent);
    await until(() => [waiting(), parseInt(room.cursor)], [[1], 1 + later.length]);
    await live.append(a, { n: 4 });
    await until(() => [told, silent.seen.events], [["expired", ...later, 4], [...later, 4]]);
    same(silent.seen.losses, []);
    live.close();"""
    node(script, on=timed_site(), later=later)


def test_a_slow_handler_holds_up_nobody_and_misses_nothing(node):
    script = """
    const live = connect({ url });
    const [got, quick] = [[], recorder()];
    let release;
    const gate = new Promise((resolve) => (release = resolve));
    live.subscribe(a, { onEvent: ({ data }) => gate.then(() => got.push(data.n)) });
    live.subscribe(b, quick);
    await until(waiting, [2]);
    for (const n of range(4)) await live.append(a, numbered(range(1000).map((i) => n * 1000 + i)));
    await until(waiting, [1]); // Its backlog is bounded.
    await live.append(b, { n: 1 });
    await until(() => quick.seen.events, [1]);
    release();
    await until(() => got, range(4000));
    await until(waiting, [2]);
    live.close();"""
    node(script)


def test_a_refused_board_stops_alone_after_one_fresh_token(node, locked_site, board):
    script = """
    const asked = [];
    const live = connect({ url, token: () => (asked.push(1), reader) });
    const [good, forbidden, misnamed, misplaced] = range(4).map(() => recorder());
    live.subscribe(board, good);
    await until(waiting, [1]);
    const shared = requests.at(-1);
    live.subscribe(b, forbidden);
    await until(() => [forbidden.seen.errors, asked.length], [["forbidden"], 2]);
    live.subscribe("a,b", misnamed);
    live.subscribe(board, { ...misplaced, from: "soon" });
    await until(() => misnamed.seen.status, "stopped");
    await until(() => misplaced.seen.errors, ["invalid_cursor"]);
    await live.append(board, { n: 1 });
    await until(() => good.seen.events, [1]);
    same([shared.signal.aborted, good.seen.statuses], [false, ["connecting", "live"]]);
    live.close();"""
    node(script, on=locked_site, board=board, reader=token(f"read:{board} append:{board}"))


def test_a_room_is_granted_and_another_is_taken_away(node, locked_site, new_name):
    names = {letter: new_name(letter) for letter in "abc"}
    a, b, c = names.values()
    script = """
    const live = connect({ url, token: () => given.shift() ?? last });
    const admin = connect({ url, token: all });
    const [kept, taken, granted] = range(3).map(() => recorder());
    live.subscribe(a, kept);
    live.subscribe(b, taken);
    await until(waiting, [2]);
    live.subscribe(c, granted);
    await admin.append(a, { n: 1 });
    await until(() => [taken.seen.status, taken.seen.errors], ["stopped", ["forbidden"]]);
    for (const name of [a, c]) await admin.append(name, { n: 2 });
    await until(() => [kept.seen.events, granted.seen.events, waiting()], [[1, 2], [2], [2]]);
    same(kept.seen.statuses, ["connecting", "live"]);
    live.close();"""
    tokens = {"given": [token(f"read:{a} read:{b}")], "last": token(f"read:{a} read:{c}")}
    node(script, on=locked_site, all=token("admin"), **names, **tokens)


def test_a_damaged_board_retries_alone(project, running, private_site):
    site = private_site()
    script = """
    const live = connect({ url });
    for (const board of ["good", "bad"]) {
      const onStatus = (status) => console.log(board, status);
      live.subscribe(board, { onStatus, onEvent: ({ seq }) => console.log(board, seq) });
    }
    await until(waiting, [2]);
    console.log("shared");"""
    client = running(project.background(script, url=site.url))
    wait_until(lambda: "shared" in client.printed())
    site.redis.client.set("kanbo:board-bad-seq", "foreign")
    site.web.restart()
    site.api.post("/boards/good/events", {}).expect(201)
    wait_until(lambda: "good 0" in client.printed())
    site.redis.client.delete("kanbo:board-bad-seq")
    site.api.post("/boards/bad/events", {}).expect(201)
    wait_until(lambda: "bad 0" in client.printed())
    assert not any("stopped" in line for line in client.printed())


@either_way
def test_subscriptions_ride_out_outages(project, running, private_site, stream):
    site = private_site(persistent=True)
    script = """
    const live = connect({ url, stream });
    for (const board of ["x", "y"]) {
      live.subscribe(board, { onEvent: ({ seq }) => console.log(board + seq) });
    }"""
    client = running(project.background(script, url=site.relayed_url, stream=stream))
    for n, part in enumerate(["tidings", "web", "network", "redis"]):
        wait_until(lambda: site.held() == 1)
        with site.without(part):
            pass
        site.await_health()
        for board in "xy":
            site.api.post(f"/boards/{board}/events", {}).expect(201)
        wanted = [f"{board}{seq}" for board in "xy" for seq in range(n + 1)]
        wait_until(lambda: sorted(client.printed()) == wanted)


@pytest.mark.parametrize("ahead", [2, 90], ids=["within the leeway", "past it"])
def test_a_token_that_is_not_valid_yet_is_waited_for(node, timed_site, board, ahead):
    site = timed_site(secret=SECRET)
    site.api.post(f"/boards/{board}/events", {"n": 1}).expect(201)
    script = """
    let asked = 0;
    const [withText, withFunction] = [recorder(), recorder()];
    const live = connect({ url, token: () => (asked++, early) });
    live.subscribe(board, withFunction);
    const stop = follow(`${url}/boards/${board}/events`, { ...withText, token: early });
    if (ahead > 30) {
      await until(() => [withText, withFunction].every(({ seen }) => seen.errors.length));
      await elapse(Math.max(...clock.timeouts()));
    }
    await until(() => [withText.seen.events, withFunction.seen.events, asked], [[1], [1], 1]);
    stop();
    live.close();"""
    early = token(f"read:{board}", nbf=site.clock.now_ms // 1000 + ahead)
    node(script, on=site, board=board, early=early, ahead=ahead)


def test_signals_close_a_subscription_and_a_connection(node):
    script = """
    const [one, all] = [new AbortController(), new AbortController()];
    const live = connect({ url, signal: all.signal });
    live.subscribe(a, { signal: one.signal });
    live.subscribe(b);
    await until(waiting, [2]);
    one.abort();
    await until(waiting, [1]);
    all.abort();
    live.subscribe(c);
    await until(waiting, []);"""
    node(script)


def test_a_broadcast_reaches_each_board(node):
    script = """
    const live = connect({ url });
    const { results } = await live.broadcast([a, b], { n: 1 });
    same(results.map(({ board, count }) => [board, count]), [[a, 1], [b, 1]]);
    same((await request(`${url}/boards/${b}/events`)).events[0].data, { n: 1 });"""
    node(script)
