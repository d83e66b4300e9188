"""A connection's writes: shared requests, their order, and each call's own outcome."""

from browser.website import SECRET, token

WRITES = """
    const eventsOf = async (board, token) =>
      (await request(`${url}/boards/${board}/events`, { token })).events.map(({ data }) => data);
    const stateOf = async (board) => (await request(`${url}/boards/${board}/state`)).state;
    const take = async (queue) => {
      const body = { max: 1000 };
      const { items } = await request(`${url}/queues/${queue}/take`, { method: "POST", body });
      return items.map(({ key, value }) => [key, value]);
    };
    const stored = (seq, count = 1) => ({ seq, count, nextSeq: seq + count });"""


def test_concurrent_calls_share_a_request_in_their_order(node):
    script = """
    const live = connect({ url });
    const appends = range(200).map((n) => live.append(a, n % 2 ? [{ n }, { n }] : { n }));
    const puts = range(200).map((n) => live.put(a, { key: `k${n % 100}`, value: n }));
    const sets = range(200).map((n) => live.setState(b, { key: "k", value: n }));
    same(await Promise.all(appends), range(200).map((n) => stored(n + (n >> 1), 1 + (n % 2))));
    const words = range(200).map((n) => (n < 100 ? "added" : "replaced"));
    same(await Promise.all(puts), words.map((word) => ({ results: [word] })));
    same(await Promise.all(sets), range(200).map((n) => stored(n)));
    same(requests.length, 3);
    same(await eventsOf(a), numbered(range(200).flatMap((n) => (n % 2 ? [n, n] : n))));
    same(await take(a), range(100).map((n) => [`k${n}`, n + 100]));
    same(await stateOf(b), { k: 199 });"""
    node(WRITES + script)


def test_each_call_gets_its_own_new_keys_even_if_an_answer_is_lost(node):
    script = """
    let tries = 0;
    const loseFirst = async (_, forward) => {
      const reply = await forward();
      return tries++ ? reply : undefined;
    };
    const live = connect({ url: await proxy(url, loseFirst) });
    const replies = await Promise.all([
      live.put(a, { value: 0 }),
      live.put(a, [{ key: 0, value: 1 }, { keyBase64: btoa("b"), value: 2 }]),
      live.put(a, [{ key: "c", value: 3 }, { key: null, value: 4 }]),
      live.put(a, '{"value":5}'),
    ]);
    const taken = await take(a);
    const keys = taken.map(([key]) => key);
    same([tries, taken.map(([, value]) => value)], [2, range(6)]);
    same(replies, [
      { results: ["added"], keys: [keys[0]] },
      { results: ["added", "added"] },
      { results: ["added", "added"], keys: ["c", keys[4]] },
      { results: ["added"], keys: [keys[5]] },
    ]);
    const alone = await live.put(a, { value: 6 });
    same(await take(a), [[alone.keys[0], 6]]);"""
    node(WRITES + script)


def test_a_lone_call_waits_for_no_timer_and_loops_stay_in_one_request(node):
    script = """
    clock.isRunning = false;
    const live = connect({ url });
    const first = live.put(a, { key: "first" });
    await new Promise(setImmediate);
    same(requests.length, 1);
    await Promise.all(range(64).map(async (loop) => {
      for (const n of range(10)) await live.put(a, { key: `${loop}-${n}` });
    }));
    same([await first, requests.length], [{ results: ["added"] }, 11]);"""
    node(script)


def test_calls_that_cannot_share_keep_their_places(node):
    script = """
    const live = connect({ url });
    const changing = { n: 0 };
    const calls = [
      live.createBoard(a, { ttlMs: 600_000 }),
      live.append(a, changing),
      live.append(a, { n: 1 }, { idempotencyKey: "mine" }),
      live.append(a, { n: 1 }, { idempotencyKey: "mine" }),
      live.setState(a, { key: "k", value: 1 }),
      live.append(a, '{"n":2} {"n":3}'),
      live.append(a, { n: 4 }, { close: true }),
      live.append(a, { n: 5 }),
    ];
    changing.n = "changed after the call";
    same(await outcomes(calls), [
      { board: a, finite: true, closed: false },
      ...[stored(0), stored(1), stored(1), stored(2), stored(3, 2)],
      ...[{ ...stored(5), closed: true }, "closed"],
    ]);
    same((await eventsOf(a)).map(({ n, key }) => n ?? key), [0, 1, "k", 2, 3, 4]);"""
    node(WRITES + script)


def test_a_bad_call_fails_alone_and_stores_none_of_its_objects(node):
    script = """
    const live = connect({ url });
    const bad = [
      [[{ n: "half" }, 7], "invalid_argument"],
      ['{"n":', "invalid_json"],
      ["1}", "invalid_argument"],
      ['{"n":8},{"n":9}', "invalid_json"],
      [[], "invalid_argument"],
      [undefined, "invalid_json"],
      [{ n: 1n }, "TypeError"],
      [{ n: "x".repeat(300_000) }, "too_large"],
      [{ n: JSON.parse("[".repeat(70) + "]".repeat(70)) }, "too_deep"],
    ];
    const calls = bad.flatMap(([body], n) => [live.append(a, { n }), live.append(a, body)]);
    same(await outcomes(calls), bad.flatMap(([, code], n) => [stored(n), code]));
    same(await eventsOf(a), numbered(range(bad.length)));

    const puts = [{ key: "x" }, [{ key: "half" }, { key: "y", priority: 10 }], { key: "z" }];
    const [x, refusal, z] = await Promise.allSettled(puts.map((items) => live.put(a, items)));
    assert.match(refusal.reason.message, /item 2/);
    same([x.value, z.value], [{ results: ["added"] }, { results: ["added"] }]);
    same(await take(a), [["x", null], ["z", null]]);"""
    node(WRITES + script)


def test_a_put_that_cannot_be_collected_fails_alone(node):
    script = """
    const live = connect({ url });
    const add = (value, key = "list") => live.put(a, { key, value, collect: true });
    const large = "x".repeat(200_000);
    await add(large);
    const puts = await outcomes([
      ...[add(1), live.put(a, { key: "list", value: "plain" }), add(2), add("y".repeat(70_000))],
      ...[live.put(a, { key: "plain", value: 3 }), add(4, "plain"), add(5)],
    ]);
    same(
      puts.map((put) => put.results?.[0] ?? put),
      ["replaced", "wrong_type", "replaced", "too_large", "added", "wrong_type", "replaced"],
    );
    same(JSON.parse(requests[1].body).length, 7);
    same(await take(a), [["list", [large, 1, 2, 5]], ["plain", 3]]);"""
    node(WRITES + script)


def test_schedules_and_expiry_are_fields_of_an_item(node):
    script = """
    const live = connect({ url });
    const [expiresAt, runAt] = [new Date("2100-01-01T00:00Z"), new Date("2099-06-01T00:00Z")];
    const schedule = { key: "b", cron: "0 3 * * *", timeZone: "Asia/Tokyo", runAt };
    await live.put(a, [{ key: "a", expiresAt }, schedule]);
    const { items } = await request(`${url}/queues/${a}/items`);
    same([items[0].expiresAt, items[1].tickAt], [+expiresAt, Date.parse("2099-06-01T18:00Z")]);
    await assert.rejects(live.put(a, { key: "a", expiresAt: new Date("no") }), /expiresAt cannot/);
    for (const name of ["collect", "cron", "timeZone", "expiresAt"]) {
      await assert.rejects(live.put(a, { key: "a" }, { [name]: 1 }), /only an item can have it/);
    }"""
    node(script)


def test_limits_refuse_only_the_calls_that_would_pass_them_alone(node, private_site):
    script = """
    const live = connect({ url });
    const keys = ["a", "b", "c", "d", "a"];
    const puts = await outcomes(keys.map((key) => live.put(a, { key })));
    same(puts.map((put) => put.results?.[0] ?? put).join(), "added,added,added,full,replaced");
    const appends = range(30).map((n) => live.append(a, { n }));
    same(await outcomes(appends), range(30).map((n) => stored(n)));"""
    node(WRITES + script, on=private_site("--max-queue-items", 3, "--max-events", 4))


def test_many_and_large_calls_are_spread_over_requests_that_the_server_takes(node):
    script = """
    const live = connect({ url });
    await Promise.all(range(2500).map((n) => live.put(a, { key: `${n}` })));
    same(requests.length, 3);
    const value = "é".repeat(100_000);
    await Promise.all(range(60).map((n) => live.put(b, { key: `${n}`, value })));
    same([requests.length, (await request(`${url}/queues/${b}`)).ready], [33, 60]);"""
    node(script)


def test_writes_to_many_boards_take_a_bounded_number_of_sockets(node):
    script = """
    const live = connect({ url });
    const calls = range(500).map((n) => live.append(`${a}-${n}`, {}));
    await new Promise(setImmediate);
    same(requests.length, 128);
    same(await Promise.all(calls), Array(500).fill(stored(0)));"""
    node(WRITES + script)


def test_a_guard_sees_the_calls_before_it(node):
    script = """
    const live = connect({ url });
    const set = (key, value, ifValue) => live.setState(a, { key, value, ifValue });
    const calls = [set(7, "ann", null), set("7", "bob", null), set("7", "cy", "ann")];
    calls.push(set("x", 1, 2), set("y", 1));
    same(await outcomes(calls), [stored(0), "changed", stored(1), "changed", stored(2)]);
    same(await stateOf(a), { 7: "cy", y: 1 });
    same(await calls[1].catch(({ problem }) => problem.value), "ann");
    const texts = ["9007199254740993", '"9007199254740993"'];
    const claims = texts.map((key) => live.setState(b, `{"key":${key},"value":1,"ifValue":null}`));
    same(await outcomes(claims), [stored(0), "changed"]);"""
    node(WRITES + script)


def test_a_renewal_among_changes_has_no_event_even_when_the_answer_is_lost(node):
    script = """
    let tries = 0;
    const via = await proxy(url, async (_, forward) => [await forward()][+(++tries === 2)]);
    const live = connect({ url: via });
    const set = (key, value) => live.setState(a, { key, value, ttlMs: 600_000 });
    await set("ann", 1);
    const mixed = await Promise.all([set("bob", 1), set("ann", 1), set("cy", 1), set("cy", 1)]);
    same(mixed, [stored(1), stored(2, 0), stored(2), stored(3, 0)]);
    same(await Promise.all([set("ann", 1), set("bob", 1)]), [stored(3, 0), stored(3, 0)]);
    same(tries, 4);
    const both = ["ann", "di"].map((key) => ({ key, value: 1, ttlMs: 600_000 }));
    const last = await Promise.all([set("ed", 1), live.setState(a, both)]);
    same(last, [stored(3), { ...stored(4), renewed: [0] }]);"""
    node(WRITES + script)


def test_through_lost_answers_and_refusals_each_call_is_stored_once_in_order(node):
    script = """
    let tries = 0;
    const via = await proxy(url, async (_, forward) => {
      const turn = ++tries % 3;
      if (turn === 1) return void (await forward());
      return turn === 2 && tries < 9 ? new Response("Bad Gateway", { status: 502 }) : forward();
    });
    const live = connect({ url: via });
    const calls = [];
    for (const n of range(40)) {
      calls.push(live.append(a, n === 25 ? [n] : { n }));
      if (n % 10 === 9) await until(() => tries > n / 10);
    }
    const good = range(40).filter((n) => n !== 25);
    const wanted = range(40).map((n) => (n === 25 ? "invalid_argument" : stored(good.indexOf(n))));
    same(await outcomes(calls), wanted);
    same(await eventsOf(a), numbered(good));"""
    node(WRITES + script)


def test_an_option_that_json_would_turn_into_null_is_refused(node):
    script = """
    const live = connect({ url });
    const items = `${url}/queues/${a}/items`;
    for (const bad of [NaN, Infinity, -Infinity, new Date("31/01/2027")]) {
      const calls = [
        ...["runAt", "delayMs", "maxDelayMs", "priority", "version"].map((name) =>
          live.put(a, [{ key: "good" }, { key: "k", [name]: bad }]),
        ),
        live.setState(a, { key: "k", value: 1, ttlMs: bad }),
        live.createBoard("events", { ttlMs: bad }),
        live.output(a, "k", { waitMs: bad }),
        live.work(a, fatal, { leaseMs: bad }),
        (async () => live.presence(a, {}, { ttlMs: bad }))(),
        (async () => live.subscribe(a, { from: bad }))(),
        append(items, { key: "k", runAt: bad }),
        request(items, { method: "POST", body: { key: "k", runAt: bad } }),
      ];
      same(await outcomes(calls), calls.map(() => "invalid_argument"));
    }
    same(requests, []);

    const own = { runAt: new Date(NaN), ttlMs: NaN };
    await live.append(a, own);
    await live.setState(a, [{ key: "k", value: own }, { key: "n", value: NaN, ifValue: NaN }]);
    await live.put(a, { key: "k", value: NaN });
    const nulls = { runAt: null, ttlMs: null };
    same(await eventsOf(a), [nulls, { key: "k", value: nulls }, { key: "n", value: null }]);"""
    node(WRITES + script)


def test_an_items_field_among_the_options_is_refused(node):
    script = """
    const live = connect({ url });
    for (const name of ["key", "group", "priority", "delayMs", "runAt"]) {
      const calls = [live.put(a, { value: 1 }, { [name]: 1 }), live.work(a, fatal, { [name]: 1 })];
      const blamed = calls.map((call) => call.catch((error) => error.message.split(" ")[0]));
      same(await Promise.all(blamed), [name, name]);
    }
    same(requests, []);"""
    node(WRITES + script)


def test_a_members_forbidden_key_fails_alone(node, locked_site, board):
    script = """
    const outages = [Response.json({ code: "unavailable" }, { status: 503 })];
    const via = await proxy(url, (_, forward) => outages.pop() ?? forward());
    const live = connect({ url: via, token: ann });
    const calls = ["ann", "bob", "ann/tab"].map((key) => live.setState(board, { key, value: 1 }));
    same(await outcomes(calls), [stored(0), "forbidden", stored(1)]);
    requests.length = 0;
    same(await outcomes(range(9).map(() => live.append(b, {}))), Array(9).fill("forbidden"));
    same(requests.length, 1);"""
    node(WRITES + script, on=locked_site, board=board, ann=token(f"member:{board}", sub="ann"))


def test_a_refusal_after_a_lost_answer_stores_nothing_twice(node, timed_site, board):
    script = """
    const via = await proxy(url, async (_, forward) => {
      const reply = await forward();
      if (requests.length > 1) return reply;
      await realFetch(`${clockUrl}/600000`, { method: "POST" }); // The wide token expires.
    });
    const live = connect({ url: via, token: () => tokens.shift() ?? tokens.narrow });
    tokens.narrow = tokens[1];
    const calls = ["ann", "bob"].map((key) => live.setState(board, { key, value: 1 }));
    same(await outcomes(calls), ["forbidden", "forbidden"]);
    same((await eventsOf(board, tokens.narrow)).length, 2);"""
    site = timed_site(secret=SECRET)
    tokens = [token("admin", seconds=300), token(f"member:{board}", sub="ann")]
    node(WRITES + script, on=site, board=board, tokens=tokens)


def test_a_signal_ends_only_its_own_call(node):
    script = """
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const live = connect({ url: await proxy(url, (_, forward) => opened.then(forward)) });
    const [sent, waits, shared] = range(3).map(() => new AbortController());
    const calls = [live.append(a, { n: 0 }, { signal: sent.signal }), live.append(a, { n: 1 })];
    await until(() => requests.length, 1);
    calls.push(live.append(a, { n: "never sent" }, { signal: waits.signal }));
    calls.push(...range(20).map((n) => live.append(a, { n: n + 2 }, { signal: shared.signal })));
    const aborted = outcomes([calls[0], calls[2]].map((call) => call.catch(({ name }) => name)));
    for (const controller of [sent, waits]) controller.abort();
    same(await aborted, ["AbortError", "AbortError"]);
    await new Promise(setImmediate);
    same(requests.map(({ signal }) => signal.aborted), [false]);
    open();
    same([await calls[1], await calls.at(-1)], [stored(1), stored(21)]);
    same(await eventsOf(a), numbered(range(22)));"""
    node(WRITES + script)


def test_an_aborted_write_is_not_overtaken_by_the_next(node):
    script = """
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const live = connect({ url: await proxy(url, (_, forward) => opened.then(forward)) });
    const stop = new AbortController();
    const old = live.setState(a, { key: "k", value: "old" }, { signal: stop.signal });
    await until(() => requests.length, 1);
    stop.abort();
    await assert.rejects(old, { name: "AbortError" });
    const next = live.setState(a, { key: "k", value: "new" });
    for (const _ of range(3)) await new Promise(setImmediate);
    same(requests.length, 1);
    open();
    same([await next, await stateOf(a)], [stored(1), { k: "new" }]);"""
    node(WRITES + script)


def test_a_delete_is_repeated_only_if_it_was_not_made(node):
    script = """
    let tries = 0;
    const via = await proxy(url, async (_, forward) => {
      if (++tries === 1) return Response.json({ code: "unavailable" }, { status: 503 });
      await forward();
      await connect({ url }).put(a, { key: "k", value: "newer" });
    });
    same([await outcomes([connect({ url: via }).deleteItem(a, "k")]), tries], [[BROKEN], 2]);
    same(await take(a), [["k", "newer"]]);"""
    node(WRITES + script)


def test_an_outage_of_five_minutes_fails_the_calls_that_waited_through_it(node):
    script = """
    clock.isRunning = false;
    let isDown = true;
    const live = connect({ url: await proxy(url, (_, forward) => (isDown ? null : forward())) });
    const calls = outcomes(range(3).map((n) => live.append(a, { n }, { idempotencyKey: `${n}` })));
    await until(() => requests.length === 1 && clock.isQuiet());
    clock.advance(300_001);
    same(await calls, Array(3).fill(BROKEN));
    isDown = false;
    same(await live.append(a, {}), stored(0));"""
    node(WRITES + script)


def test_writes_that_nobody_awaits_are_refused_past_a_bound(node):
    script = """
    const live = connect({ url });
    const stop = new AbortController();
    const item = JSON.stringify({ key: "k", value: "x".repeat(200_000) });
    const calls = outcomes(range(2000).map(() => live.put(a, item, { signal: stop.signal })));
    stop.abort(Object.assign(new Error(), { code: "accepted" }));
    const accepted = (await calls).lastIndexOf("accepted") + 1;
    assert.ok(accepted * item.length < 2 ** 28 && accepted * item.length > 2 ** 27);
    same(new Set((await calls).slice(accepted)), new Set(["backlog_full"]));
    same(await live.put(a, item), { results: ["added"] });"""
    node(script)


def test_boards_and_items_are_deleted_after_the_writes_before(node):
    script = """
    const live = connect({ url });
    const key = "a b+c&d=%/é";
    const describe = () => request(`${url}/boards/${a}`);
    live.put(a, [{ key }, { key: 7 }, { key: "stays" }]);
    await Promise.all([live.deleteItem(a, key), live.deleteItem(a, 7)]);
    same(await take(a), [["stays", null]]);
    await Promise.all([live.setState(a, { key, value: 1 }), live.deleteBoard(a)]);
    same([await eventsOf(a), await stateOf(a), (await describe()).nextSeq], [[], { [key]: 1 }, 1]);
    same(await outcomes([live.createBoard(a)]), ["exists"]);
    await live.deleteBoard(a, { purge: true });
    await live.createBoard(a, { ttlMs: 600_000 });
    same([await stateOf(a), (await describe()).expiresInMs > 0], [{}, true]);

    requests.length = 0;
    const mistakes = [undefined, "", "..", {}].map((name) => live.deleteBoard(name));
    same(await outcomes([...mistakes, live.deleteItem(a)]), Array(5).fill("TypeError"));
    same(requests, []);"""
    node(WRITES + script)


def test_run_at_takes_a_date(node):
    script = """
    const live = connect({ url });
    await live.put(a, { key: "k", runAt: new Date(Date.UTC(2100, 0)) });
    same((await request(`${url}/queues/${a}/item?key=k`)).state, "delayed");"""
    node(WRITES + script)


def test_an_output_is_awaited_for_longer_than_one_request_can_wait(node, timed_site):
    script = """
    const live = connect({ url });
    same(await outcomes([live.output(a, "k")]), ["not_found"]);
    live.put(a, { key: "k" });
    same(await live.output(a, "k"), { state: "pending" });
    const output = live.output(a, "k", { waitMs: 120_000 });
    const metrics = async () => (await realFetch(`${url}/metrics`)).text();
    for (const asked of [3, 4, 5]) {
      await until(() => sentTo("/output").length, asked);
      await until(async () => /held_requests\\S* 1/.test(await metrics()));
      clock.advance(25_000);
      await realFetch(`${clockUrl}/25000`, { method: "POST" });
    }
    const post = (route, body) => request(`${url}/queues/${a}/${route}`, { method: "POST", body });
    await post("ack", { leases: [(await post("claim", {})).items[0].lease], outputs: [42] });
    same(await output, { state: "done", output: 42 });"""
    node(script, on=timed_site())
