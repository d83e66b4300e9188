"""Whose token a request has, where it goes, and how its answer is read."""

import pytest

from browser.website import SECRET, token

either_transport = pytest.mark.parametrize(
    "transport", ["undefined", "fetch"], ids=["http", "fetch"]
)

USERS = """
    let user = "ann";
    const token = async () => tokens[user];
    const eventsUrl = `${url}/boards/${room}/events`;
    const authors = async () =>
      (await request(eventsUrl, { token: tokens.bob })).events.map(({ by }) => by);"""


def members(room, **seconds):
    scopes = {"ann": f"member:{room} read:{room}-ann", "bob": f"member:{room}"}
    return {sub: token(scope, seconds.get(sub, 3600), sub=sub) for sub, scope in scopes.items()}


def test_the_next_user_of_a_token_function_gets_their_own_token(node, locked_site, board):
    script = """
    for (user of ["ann", "bob"]) {
      const live = connect({ url, token });
      await live.append(room, {});
      await append(eventsUrl, {}, { token });
      await request(eventsUrl, { token, method: "POST", body: {} });
      const [subscribed, followed] = [recorder(), recorder()];
      live.subscribe(`${room}-ann`, subscribed);
      const stop = follow(`${url}/boards/${room}-ann/events`, { ...followed, token });
      const status = user === "ann" ? "live" : "stopped";
      await until(() => [subscribed.seen.status, followed.seen.status], [status, status]);
      stop();
      live.close();
    }
    same(await authors(), ["ann", "ann", "ann", "bob", "bob", "bob"]);"""
    node(USERS + script, on=locked_site, room=board, tokens=members(board))


@pytest.mark.parametrize("whose", ["connection", "call"])
@pytest.mark.parametrize("next_user", ["ann", "bob"])
def test_a_write_under_way_at_close_keeps_its_author(node, timed_site, board, whose, next_user):
    script = """
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const via = await proxy(url, (_, forward) => opened.then(forward));
    const live = connect({ url: via, ...(whose === "connection" && { token }) });
    const options = whose === "call" ? { token } : {};
    const underWay = outcomes([live.append(room, {}, options)]);
    live.close();
    [user, tokens.ann] = [nextUser, renewed];
    await realFetch(`${clockUrl}/600000`, { method: "POST" }); // Her first token expires.
    open();
    const [outcome] = await underWay;
    await live.append(room, {}, options);
    if (nextUser === "ann") same(await authors(), ["ann", "ann"]);
    else same([outcome, await authors()], ["token_expired", ["bob"]]);"""
    given = {"tokens": members(board, ann=300), "renewed": members(board)["ann"], "room": board}
    node(USERS + script, on=timed_site(secret=SECRET), whose=whose, nextUser=next_user, **given)


@either_transport
def test_headers_are_trimmed_and_what_cannot_be_sent_fails_at_once(node, locked_site, transport):
    script = """
    const live = connect({ url, token: `${admin}\\r\\n`, fetch: transport });
    const calls = [{ idempotencyKey: "заказ-1" }, { token: "a\\nb" }, { idempotencyKey: "k\\n" }];
    const stored = { seq: 0, count: 1, nextSeq: 1 };
    same(
      await outcomes(calls.map((options) => live.append(a, {}, options))),
      ["invalid_argument", "invalid_argument", stored],
    );
    await assert.rejects(connect({ url: "localhost:8080" }).append(a, {}), /needs a whole URL/);"""
    node(f"const transport = {transport};" + script, on=locked_site, admin=token("admin"))


def test_a_token_function_that_fails_is_no_obstacle_on_a_public_board(node, locked_site):
    script = """
    const token = () => Promise.reject(new Error("Not logged in"));
    same((await request(`${url}/boards/public-${a}`, { token })).count, 0);
    await assert.rejects(request(`${url}/boards/${a}`, { token }), /Not logged in/);"""
    node(script, on=locked_site)


def test_a_signal_ends_the_wait_for_a_token(node):
    script = """
    const stop = new AbortController();
    const options = { token: () => new Promise(() => stop.abort()), signal: stop.signal };
    await assert.rejects(request(`${url}/boards/${a}`, options), { name: "AbortError" });
    const live = connect({ url, token: () => new Promise(() => setImmediate(live.close)) });
    await live.work(a, assert.fail, { onError: fatal });"""
    node(script)


def test_a_relative_url_is_no_error_until_it_is_used(node):
    script = """
    for (const live of [connect({ url: "/live" }), connect()]) {
      await assert.rejects(live.put(a, { key: "k" }), /needs a whole URL/);
      await assert.rejects(live.work(a, () => {}), /needs a whole URL/);
      assert.throws(() => live.subscribe(a), /needs a whole URL/);
      live.close();
    }"""
    node(script)


def test_a_reviver_keeps_a_64_bit_number_on_every_path(node):
    script = """
    const reviver = (_, value, { source }) =>
      Number.isInteger(value) && !Number.isSafeInteger(value) ? BigInt(source) : value;
    const live = connect({ url, reviver });
    const json = String.raw`{"id":9007199254740993,"2":[1.50,-1e2,null],"1":"7e1 \\"1.0\\\\"}`;
    const wanted = { ...JSON.parse(json), id: 9007199254740993n };
    const got = [];
    await Promise.all([live.append(a, json), live.append(a, json)]);
    live.subscribe(a, { onEvent: ({ data }) => got.push(data) });
    await until(() => sentTo("/stream").length, 1);
    await live.append(a, json);
    await live.put(a, `{"key":"k","value":${json}}`);
    live.work(a, ({ value }) => void got.push(value));
    await until(() => got, Array(4).fill(wanted));
    live.close();"""
    node(script)


@either_transport
def test_a_proxys_retry_after_is_obeyed_and_its_login_demand_is_final(node, transport):
    script = (
        f"const transport = {transport};"
        + """
    const busy = (wait) => new Response("Slow", { status: 429, headers: { "Retry-After": wait } });
    const answers = [busy("60"), null, busy("3600")];
    const via = await proxy(url, (_, forward) => answers.shift() ?? forward());
    const live = connect({ url: via, fetch: transport });
    const first = live.append(a, {});
    await until(() => clock.timeouts(), [60_000]);
    clock.advance(60_000);
    same([(await first).seq, requests.length], [0, 2]);
    await assert.rejects(live.append(a, {}), { status: 429, retryAfterMs: 3_600_000 });
    answers.push(new Response("Log in", { status: 407 }));
    const seesIt = !transport && process.getBuiltinModule; // Fetch hides a 407.
    if (seesIt) await assert.rejects(live.append(a, {}), { status: 407, final: true });"""
    )
    node(script)


@either_transport
def test_a_redirect_is_followed_unless_it_turns_a_write_into_a_read(node, transport):
    script = (
        f"const transport = {transport};"
        + """
    const redirecting = async (status) => {
      const via = await proxy(url, ({ path }) => Response.redirect(url + path, status));
      return connect({ url: via, fetch: transport });
    };
    const [keeps, changes] = [await redirecting(308), await redirecting(301)];
    same((await keeps.append(a, {})).seq, 0);
    const calls = [changes.append(a, {}), changes.setState(a, {}), changes.put(a, { key: "k" })];
    same(await outcomes(calls), Array(3).fill("redirected"));"""
    )
    node(script)


@either_transport
@pytest.mark.parametrize("headers", [{}, {"Content-Length": 99}], ids=["chunked", "counted"])
def test_an_answer_that_is_cut_or_never_ends_is_an_error(node, transport, headers):
    script = (
        f"const transport = {transport};"
        + """
    let answer;
    const begin = (_, begun) => (answer = begun.writeHead(200, headers)).write("{");
    const server = http.createServer(begin);
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const ask = () => request(`http://127.0.0.1:${server.address().port}`, { fetch: transport });
    const silent = assert.rejects(ask(), /The server did not answer/);
    await until(() => !!answer);
    await until(() => (clock.advance(10_000), answer.socket?.destroyed ?? true));
    await silent;
    answer = undefined;
    const cut = assert.rejects(ask(), /aborted|terminated|hang up|failed/);
    await until(() => !!answer);
    answer.destroy();
    await cut;
    server.close();"""
    )
    node(script, headers=headers)


def test_node_keeps_one_connection_over_https(node, site, monkeypatch):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(site.dir / "tls.crt"))
    script = """
    const { subscribe } = await import("node:diagnostics_channel");
    const sockets = new Set();
    subscribe("http.client.response.finish", ({ response }) => sockets.add(response.socket));
    const live = connect({ url: secure });
    for (const n of range(5)) same((await live.append(a, {})).seq, n);
    same(sockets.size, process.getBuiltinModule ? 1 : 0); // An older Node uses fetch."""
    node(script, secure=site.web.tls_url)
