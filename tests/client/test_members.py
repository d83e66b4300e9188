"""What a connection does about members: limits, erasure, scrolling back and revocation."""

import pytest

from browser.website import SECRET, token
from harness.manual import examples

# A fetch before which the server's clock catches up with the script's, and that notes refusals.
IN_STEP = """
const refusals = [];
let serverTime = performance.now();
async function inStep(url, init) {
  clock.awaitAnswer(url, init);
  const ms = performance.now() - serverTime;
  serverTime += ms;
  if (ms) await realFetch(`${clockUrl}/${ms}`, { method: "POST" });
  const response = await fetch(url, init);
  if (!response.ok) refusals.push(response.status);
  return response;
}
/** Lets time pass here, as soon as no answer is on its way. */
async function pass(ms) {
  do await sleep(1); while (!clock.isQuiet());
  clock.advance(ms);
}
/** Hurries the time until a promise is settled. */
async function hurry(promise, stepMs = 500) {
  let isSettled = false;
  for (promise.finally(() => (isSettled = true)); !isSettled; ) await pass(stepMs);
  return promise;
}
const read = (board, route) => request(`${url}/boards/${board}/${route}`, { token: member });
"""
MINT = """
import { createHmac } from "node:crypto";
function mint(claims) {
  const parts = [{ alg: "HS256" }, { exp: 4e9, ...claims }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));
  const signature = createHmac("sha256", secret).update(signed.join(".")).digest("base64url");
  return [...signed, signature].join(".");
}
const admin = mint({ scope: "admin" });
const backend = connect({ url, token: admin });
"""


@pytest.fixture
def as_member(node, timed_site):
    site, member = timed_site(secret=SECRET), token("member:*", sub="ann")
    return lambda script: node(IN_STEP + script, on=site, member=member)


@pytest.fixture
def with_backend(node, locked_site, new_name):
    return lambda script, **constants: node(
        MINT + script, on=locked_site, secret=SECRET, sub=new_name("user"), **constants
    )


def test_a_burst_is_stored_in_order_and_only_what_can_never_fit_is_refused(as_member):
    script = """
    const live = connect({ url, token: member, fetch: inStep });
    const calls = range(1000).map((n) => live.append(a, { n }));
    same(await outcomes([live.append(b, numbered(range(201)))]), ["too_large"]);
    const lone = append(`${url}/boards/${c}/events`, {}, { token: member, fetch: inStep });
    calls.push(lone, live.broadcast([b, c], {}), live.setState(b, { key: "ann", value: 1 }));
    calls.push(live.erase(a, 999));
    const results = await hurry(Promise.all(calls));
    same(results.slice(0, 1000).map(({ seq }) => seq), range(1000));
    const { events } = await read(a, "events?from=0");
    same(events.map(({ data, erased }) => erased ?? data.n), [...range(999), true]);
    assert(refusals.includes(429) && refusals.length < 60, `${refusals}`);"""
    as_member(script)


def test_a_call_that_waited_long_in_line_still_waits_out_its_429(as_member):
    script = """
    const live = connect({ url, token: member, fetch: inStep });
    const start = performance.now();
    const events = numbered(range(200));
    const calls = range(35).map((n) => live.append(a, events, { idempotencyKey: `${n}` }));
    const last = Promise.all(calls).then((results) => results.at(-1).nextSeq);
    same(await hurry(last, 10_000), 7000);
    assert(performance.now() - start > 300_000);"""
    as_member(script)


def test_two_tabs_that_move_pointers_and_chat_are_never_refused(as_member):
    script = """
    clock.isRunning = false;
    const tabs = range(2).map(() => connect({ url, token: member, fetch: inStep }));
    const enter = (tab) => [a, b].map((board) => tab.presence(board, 0, { onError: fatal }));
    const pointers = tabs.flatMap(enter);
    await tabs[0].append(c, numbered(range(180))); // So that no burst is left to hide behind.
    for (const frame of range(300)) {
      for (const pointer of pointers) pointer.set(frame);
      if (frame % 30 === 0) await tabs[0].append(a, { frame }); // While the time stands still.
      await pass(16);
    }
    clock.isRunning = true;
    for (const board of [a, b]) {
      await until(async () => Object.values((await read(board, "state")).state), [299, 299]);
    }
    same(refusals, []);
    assert(sentTo("/state").filter(({ body }) => body).length > 60);
    tabs.forEach((tab) => tab.close());"""
    as_member(script)


def test_presence_waits_out_a_429_however_often_it_is_set(as_member):
    script = """
    clock.isRunning = false;
    const tries = [];
    const limited = await proxy(url, ({ body }, forward) => {
      tries.push([performance.now(), JSON.parse(body).value]);
      const problem = { code: "rate_limited", pleaseWait: 3000 };
      return tries.length % 2 ? Response.json(problem, { status: 429 }) : forward();
    });
    const me = connect({ url: limited, token: member }).presence(a, 0, { onError: fatal });
    for (const frame of range(10)) await pass(100), me.set(frame);
    await hurry(until(async () => Object.values((await read(a, "state")).state), [9]));
    await hurry(me.close());
    same(tries.map(([, value]) => value), [0, 9, null, null]);
    assert(tries[1][0] - tries[0][0] >= 3000);
    same((await read(a, "state")).state, {});"""
    as_member(script)


def test_on_presence_is_not_fooled(with_backend):
    script = """
    const [ann, odd] = ["ann", "__proto__"].map((sub) =>
      connect({ url, token: mint({ sub, scope: "member:*" }) }));
    await backend.setState(a, [{ key: "topic", value: "Lunch" }, { key: "bob/1", value: 1 }]);
    const calls = [];
    const handlers = recorder({ onPresence: (people) => calls.push([...people]) });
    backend.subscribe(a, handlers);
    await until(() => calls, [[["bob", [1]]]]);
    const keys = ["bob/1", "bob/2", "anna/1", "/ann", null, 7, ["ann/1"], { length: 1 }];
    const forgeries = keys.flatMap((key) => [{ key, value: null }, { key, value: 2 }]);
    await ann.append(a, [...forgeries, { key: "ann/1" }, { n: "last" }]);
    await until(() => handlers.seen.events.at(-1), "last");
    same(calls.length, 1);
    await odd.setState(a, range(50).map((n) => ({ key: `__proto__/x/${n}`, value: n })));
    await until(() => calls.at(-1), [["bob", [1]], ["__proto__", range(50)]]);
    assert(calls.length < 10, `${calls.length} calls`);
    backend.close();"""
    with_backend(script)


def test_on_presence_starts_again_after_a_loss_of_which_on_reload_hears(node):
    script = """
    const live = connect({ url });
    await live.setState(a, { key: "ann/1", value: 1 });
    let people;
    const handlers = recorder({
      onPresence: (now) => (people = [...now.keys()]),
      async onReload() {
        await live.setState(a, { key: "bob/1", value: 1 });
        await live.append(a, { n: "during the reload" });
      },
    });
    live.subscribe(a, handlers);
    await until(() => people, ["ann"]);
    await live.deleteBoard(a, { purge: true });
    await until(() => [people, handlers.seen.events.at(-1)], [["bob"], "during the reload"]);
    live.close();"""
    node(script)


def test_history_pages_back_and_joins_a_subscription(node):
    script = """
    const live = connect({ url });
    const empty = await live.history(a);
    same([empty.events, empty.previous], [[], null]);
    for (const n of range(5)) live.append(a, { n });
    live.erase(a, 0);
    const latest = await live.history(a, { limit: 4 });
    same(latest.events.map(({ board, data, erases }) => [board, erases ?? data.n]),
      [[a, 2], [a, 3], [a, 4], [a, 0]]);
    const older = await live.history(a, { before: latest.events[0].seq, limit: 4 });
    same([older.events.map(({ erased }) => erased), older.previous], [[true, undefined], null]);
    await live.append(a, { n: 5 });
    for (const [{ cursor }, wanted] of [[empty, [1, 2, 3, 4, "-0", 5]], [latest, [5]]]) {
      const onErase = (seq) => handlers.seen.events.push(`-${seq}`);
      const handlers = recorder({ from: cursor, onErase });
      live.subscribe(a, handlers);
      await until(() => handlers.seen.events, wanted);
    }
    const bad = [live.history(a, { limit: 0 }), live.history(a, { before: NaN })];
    same(await outcomes(bad), ["invalid_argument", "invalid_cursor"]);
    const seqs = ["..", "", undefined, -1, 1.5];
    same(await outcomes(seqs.map((seq) => live.erase(a, seq))), seqs.map(() => "TypeError"));
    live.close();"""
    node(script)


def test_the_manuals_example_of_scrolling_back(site, project, board):
    names = {"diary": board}
    (script,) = examples("client.md", "js", under="Scrolling back", stack=site, names=names)
    assert project.run(script, prelude="") == "0\n"


@pytest.mark.parametrize("way", ["subscribe", "follow"])
def test_a_copy_of_the_state_is_mended_after_erasures_and_no_message_is_skipped(node, way):
    script = """
    const live = connect({ url });
    await live.setState(a, { key: "ann/1", value: 1 });
    const seen = [];
    const handlers = {
      async onState(state) {
        if (seen.push(state) > 1) return;
        await live.setState(a, [{ key: "ann/1", value: null }, { key: "bob/1", value: 1 }]);
        await live.append(a, numbered([3, 4]));
        await Promise.all([live.erase(a, 1), live.erase(a, 3)]);
        await live.setState(a, { key: "bob/1", value: 2 });
      },
      onPresence: (people) => (seen.people = [...people]),
      onEvent: ({ data }) => seen.push(data),
      onErase: (seq) => seen.push(seq),
    };
    const stop = way === "follow" && follow(`${url}/boards/${a}/state`, handlers);
    if (!stop) live.subscribe(a, handlers);
    await until(() => seen.includes(3));
    await live.setState(a, { key: "bob/1", value: 3 });
    const last = { key: "bob/1", value: 3 };
    await until(() => [...seen], [{ "ann/1": 1 }, { "bob/1": 2 }, { n: 4 }, 1, 3, last]);
    await until(() => seen.people, [["bob", [3]]]);
    stop ? stop() : live.close();"""
    node(script, way=way)


def test_erase_revoke_and_history_ride_out_lost_answers(with_backend):
    script = """
    let count = 0;
    const flaky = await proxy(url, async (_, forward) => {
      const reply = await forward();
      return count++ % 2 ? reply : undefined;
    });
    const live = connect({ url: flaky, token: admin });
    await backend.append(a, { n: 1 });
    same(await live.erase(a, 0), undefined);
    same((await live.history(a)).events.map(({ erased, erases }) => erased ?? erases), [true, 0]);
    same((await live.revoke(sub, { ttlMs: 60_000 })).count, 1);
    same(count, 6);
    const standing = await request(`${url}/revocations?sub=${sub}`, { token: admin });
    assert(standing.expiresInMs <= 60_000 && standing.expiresInMs > 0);"""
    with_backend(script)


def test_a_kicked_user_carries_on_where_they_still_may(with_backend):
    script = """
    let [scope, revocation, revokedAt] = [`member:${a} member:${b}`];
    async function token() {
      const since = revocation && (await revocation).revokedAt;
      // In whole seconds, by the script's clock, from the start of the revocation's second.
      const seconds = Math.floor(since / 1000) + Math.floor((Date.now() - revokedAt) / 1000);
      return mint({ sub, scope, iat: since ? seconds : 1 });
    }
    const live = connect({ url, token });
    const [kept, lost] = [recorder(), recorder()];
    live.subscribe(a, kept);
    live.subscribe(b, lost);
    await until(waiting, [2]);
    [scope, revocation, revokedAt] = [`member:${a}`, backend.revoke(sub), Date.now()];
    await until(() => [lost.seen.status, lost.seen.errors], ["stopped", ["forbidden"]]);
    await live.append(a, { n: 1 });
    await until(() => [kept.seen.events, kept.seen.errors], [[1], []]);
    live.close();"""
    with_backend(script)


def test_a_backend_that_is_away_at_a_revocation_is_waited_for(with_backend):
    script = """
    let [failuresLeft, iat] = [0, 1];
    function token() {
      if (failuresLeft-- > 0) throw new Error("HTTP 502");
      return mint({ sub, scope: "member:*", iat });
    }
    const [live, room] = [connect({ url, token }), recorder()];
    live.subscribe(a, room);
    await until(waiting, [1]);
    [failuresLeft, iat] = [3, Date.now() / 1000 + 600];
    await backend.revoke(sub);
    await until(() => failuresLeft < 0, true);
    await live.append(a, { n: 1 });
    await until(() => [room.seen.events, room.seen.errors.includes("token_revoked")], [[1], false]);
    live.close();"""
    with_backend(script)


@pytest.mark.parametrize("answer", ["the same", "nothing"])
def test_a_user_who_gets_no_new_token_stops(with_backend, answer):
    script = """
    let [asked, isOut] = [0, false];
    function token() {
      asked++;
      if (isOut && answer === "nothing") return undefined;
      return mint({ sub, scope: "member:* work:*", iat: 1 });
    }
    const live = connect({ url, token });
    const rooms = range(20).map(() => recorder());
    rooms.forEach((room, n) => live.subscribe(`${a}-${n}`, room));
    await until(waiting, [20]);
    const before = requests.length;
    isOut = true;
    await backend.revoke(sub);
    await until(() => rooms.map(({ seen }) => seen.errors), rooms.map(() => ["token_revoked"]));
    same([asked, requests.length - before], [3, 4]);

    const errors = [];
    const me = live.presence(a, 0, { onError: ({ code }) => errors.push(code) });
    const refused = [live.append(a, {}), live.work(b, fatal)];
    same(await outcomes(refused), ["token_revoked", "token_revoked"]);
    await until(() => errors, ["token_revoked"]);
    me.set(1); // The script ends only if all has stopped by itself."""
    with_backend(script, answer=answer)
