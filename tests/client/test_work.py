"""connect().put() and work(), in Node."""

import signal

import pytest

from browser.website import token
from harness import wait_until

QUEUE = """
    const live = connect({ url });
    const stop = new AbortController();
    const at = (route) => `${url}/queues/${a}${route}`;
    const counts = async () => {
      const { ready, leased, delayed, acked } = await request(at(""));
      return { ready, leased, delayed, acked };
    };
    const aborted = (signal) => new Promise((resolve) => (signal.onabort = resolve));"""


def test_groups_take_turns_and_jobs_see_theirs(node):
    script = """
    await live.put(a, range(3).map((value) => ({ value, group: "big" })));
    await live.put(a, { value: 3, group: 7 });
    await live.put(a, { value: 4 });
    const seen = [];
    const job = ({ group }) => void (seen.push(group) === 5 && stop.abort());
    await live.work(a, job, { signal: stop.signal });
    same(seen, ["big", "7", undefined, "big", "big"]);"""
    node(QUEUE + script)


def test_a_value_of_64_levels_is_put_worked_on_and_kept_as_an_output(node):
    script = """
    const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
    const puts = [64, 65].map((depth) => live.put(a, { key: depth, value: nested(depth) }));
    same(await outcomes(puts), [{ results: ["added"] }, "too_deep"]);
    await live.work(a, ({ value }) => (stop.abort(), value), { signal: stop.signal });
    same(await live.output(a, 64), { state: "done", output: nested(64) });"""
    node(QUEUE + script)


def test_each_item_is_done_once_by_so_many_jobs_and_keeps_its_output(node):
    script = """
    const { results } = await live.put(a, range(200).map((n) => ({ key: `k${n}`, value: n })));
    same(new Set(results), new Set(["added"]));
    const done = [];
    let [running, most] = [0, 0];
    const job = async ({ value }) => {
      most = Math.max(most, ++running);
      await sleep(5);
      running--;
      done.push(value);
      return { twice: 2 * value };
    };
    const working = live.work(a, job, { jobs: 16, signal: stop.signal });
    await until(counts, { ready: 0, leased: 0, delayed: 0, acked: 200 });
    stop.abort();
    await working;
    same([done.sort((x, y) => x - y), most], [range(200), 16]);
    same(await request(at("/output?key=k7")), { state: "done", output: { twice: 14 } });"""
    node(QUEUE + script)


def test_acks_go_with_the_next_claim(node):
    script = """
    await live.put(a, range(640).map((n) => ({ key: `k${n}` })));
    const working = live.work(a, async () => {}, { jobs: 64, signal: stop.signal });
    await until(async () => (await counts()).acked, 640);
    const acks = sentTo("/claim").map(({ body }) => JSON.parse(body).ack?.length);
    same([acks.slice(0, 11), sentTo("/ack")], [[undefined, ...Array(10).fill(64)], []]);
    stop.abort();
    await working;"""
    node(QUEUE + script)


def test_an_ack_does_not_wait_behind_a_claim_that_is_held(node, timed_site):
    script = """
    await live.put(a, { key: "k" });
    const job = () => until(() => sentTo("/claim").length > 1).then(() => "done");
    const working = live.work(a, job, { jobs: 2, signal: stop.signal });
    same(await live.output(a, "k", { waitMs: 50_000 }), { state: "done", output: "done" });
    same(sentTo("/claim")[1].signal.aborted, false);
    stop.abort();
    await live.put(a, { key: "wakes the claim" });
    await working;"""
    node(QUEUE + script, on=timed_site())


def test_a_job_that_returned_is_done_whatever_it_returned(node):
    script = """
    const cycle = { status: 200 };
    const unstorable = {
      cycle: Object.assign(cycle, { request: { cycle } }),
      bigint: 1n,
      large: "é".repeat(150_000),
      huge: "x".repeat(9_000_000),
      deep: JSON.parse("[".repeat(100) + "]".repeat(100)),
      callback() {},
      throwing: { toJSON: assert.fail },
    };
    const large = range(20).map((n) => [n, "x".repeat(250_000)]);
    const storable = { none: null, zero: 0, half: "\\ud800", ...Object.fromEntries(large) };
    const results = { ...unstorable, ...storable, nothing: undefined };
    const keys = Object.keys(results).sort();
    await live.put(a, keys.map((key) => ({ key })));
    const [runs, errors] = [[], {}];
    const job = ({ key }) => (runs.push(key), results[key]);
    const onError = ({ code }, { key }) => (errors[key] = code);
    const working = live.work(a, job, { jobs: 64, signal: stop.signal, onError });
    await until(counts, { ready: 0, leased: 0, delayed: 0, acked: keys.length });
    stop.abort();
    await working;
    same(runs.sort(), keys);
    same(errors, Object.fromEntries(Object.keys(unstorable).map((key) => [key, "output_dropped"])));
    same(
      await outcomes(keys.map((key) => live.output(a, key))),
      keys.map((key) => (key in storable ? { state: "done", output: storable[key] } : "not_found")),
    );"""
    node(QUEUE + script)


def test_whatever_a_job_throws_is_kept_as_a_useful_error(node):
    script = """
    const cycle = Object.assign(Object.create(null), { status: 500, id: 7n });
    const cases = [
      [new Error("no such user"), "no such user"],
      [new TypeError("fetch failed", { cause: new Error("refused") }), "fetch failed: refused"],
      [Object.assign(new AggregateError([]), { code: "ETIMEDOUT" }), "ETIMEDOUT"],
      [(await import("node:vm")).runInNewContext("new Error('elsewhere')"), "elsewhere"],
      [{ code: 402 }, '{"code":402}'],
      [Object.assign(cycle, { cycle }), "status: 500, id: 7"],
      ["text", "text"],
      [undefined, "The job failed, and gave no reason"],
    ];
    await request(at("/settings"), { method: "PATCH", body: { maxAttempts: 1 } });
    await live.put(a, cases.map((_, key) => ({ key })));
    const heard = [];
    const job = ({ key }) => Promise.reject(cases[key][0]);
    const onError = (error, { key }) => (heard[key] = error);
    const working = live.work(a, job, { jobs: 3, signal: stop.signal, onError });
    const errors = async () => (await request(at("/items"))).items.map(({ error }) => error);
    await until(errors, cases.map(([, text]) => text));
    same(heard, cases.map(([thrown]) => thrown));
    stop.abort();
    await working;"""
    node(QUEUE + script)


@pytest.mark.parametrize("way", ["signal", "close"])
def test_stopping_on_a_busy_queue_leaves_nothing_leased_and_uses_no_attempt(node, way):
    script = """
    await request(at("/settings"), { method: "PATCH", body: { maxAttempts: 1 } });
    await live.put(a, range(1000).map((key) => ({ key })));
    let runs = 0;
    for (const round of range(20)) {
      const stop = new AbortController();
      const end = () => (way === "signal" ? stop.abort() : other.close());
      let [claims, left] = [0, 1 + (round % 12)];
      // In some rounds a job stops the work. In the others, a claim's reply is on its way.
      const meddle = (_, forward) => forward().finally(() => round % 2 && ++claims === 2 && end());
      const other = connect({ url: await proxy(url, meddle) });
      const job = async () => void (runs++, round % 2 || --left || end());
      await other.work(a, job, { jobs: 8, signal: stop.signal, onError: fatal });
      same((await counts()).leased, 0);
    }
    const { ready, acked } = await counts();
    same([ready + acked, way === "signal" ? runs : acked], [1000, acked]);
    same((await request(at("/items"))).items.filter(({ attempts }) => attempts), []);"""
    node(QUEUE + script, way=way)


def test_acks_whose_answer_is_lost_are_sent_again_and_nothing_runs_twice(node):
    script = """
    await live.put(a, range(8).map((key) => ({ key })));
    const fates = ["is answered", "never arrives", "loses its answer"];
    const via = await proxy(url, async ({ path, body }, forward) => {
      const fate = path.endsWith("/extend") ? "" : fates.shift();
      const reply = fate !== "never arrives" && (await forward());
      return fate !== "loses its answer" && reply;
    });
    const [runs, errors] = [[], []];
    const options = { jobs: 8, signal: stop.signal, onError: ({ code }) => errors.push(code) };
    const working = connect({ url: via }).work(a, ({ key }) => runs.push(key), options);
    await until(counts, { ready: 0, leased: 0, delayed: 0, acked: 8 });
    stop.abort();
    await working;
    same([runs.length, errors.includes("lease_lost")], [8, false]);"""
    node(QUEUE + script)


def test_an_ack_does_not_wait_out_its_lease_for_retry_after(node):
    script = """
    await live.put(a, { key: "k" });
    let refusals = 2;
    const busy = () => new Response("Slow", { status: 429, headers: { "Retry-After": "60" } });
    const via = await proxy(url, ({ path }, forward) =>
      path.endsWith("/ack") && refusals-- > 0 ? busy() : forward(),
    );
    const options = { signal: stop.signal, onError: fatal };
    await connect({ url: via }).work(a, () => stop.abort(), options);
    same([await counts(), refusals], [{ ready: 0, leased: 0, delayed: 0, acked: 1 }, -1]);"""
    node(QUEUE + script)


def test_a_long_job_keeps_its_lease_and_finishes_after_the_signal(node, timed_site):
    script = """
    clock.isRunning = false;
    await live.put(a, [{ key: "long" }, { key: "next" }]);
    const job = async (_, { signal }) => {
      stop.abort();
      for (const _ of range(40)) await elapse(1000);
      same([signal.aborted, (await request(at("/item?key=long"))).holder], [false, "me"]);
    };
    await live.work(a, job, { holder: "me", signal: stop.signal, onError: fatal });
    same(await counts(), { ready: 1, leased: 0, delayed: 0, acked: 1 });"""
    node(QUEUE + script, on=timed_site())


def test_a_job_is_stopped_within_2_s_when_its_key_is_deleted_or_its_lease_is_lost(node):
    script = """
    clock.isRunning = false;
    await live.put(a, [{ key: "deleted" }, { key: "released" }]);
    const [reasons, errors] = [[], []];
    const job = async ({ key }, { signal }) => {
      if (key === "deleted") await live.deleteItem(a, key);
      else await request(at("/release"), { method: "POST", body: { keys: [key] } });
      clock.advance(1500);
      await aborted(signal);
      if (reasons.push(signal.reason.message) === 2) stop.abort();
    };
    const onError = ({ code }, { key }) => errors.push([code, key]);
    await live.work(a, job, { leaseMs: 600_000, signal: stop.signal, onError });
    same(reasons, ["The key was deleted", "The lease was lost"]);
    same(errors, [["lease_lost", "released"]]);
    const { items } = await request(at("/items"));
    same(items.map(({ key, state }) => [key, state]), [["released", "ready"]]);"""
    node(QUEUE + script)


# Time passes on the server and here, but no timer runs meanwhile.
BLOCK = """
    clock.isRunning = false;
    const { execFileSync } = await import("node:child_process");
    const now = performance.now;
    let blockedMs = 0;
    performance.now = () => now() + blockedMs;
    function block(ms) {
      execFileSync("curl", ["-sS", "--noproxy", "*", "-XPOST", `${clockUrl}/${ms}`]);
      blockedMs += ms;
    }"""


@pytest.mark.parametrize("goes_on", [False, True], ids=["and returns", "and goes on"])
def test_a_job_that_blocks_past_its_lease_is_reported(node, timed_site, goes_on):
    script = """
    await live.put(a, { key: "slow" });
    const errors = [];
    const job = (_, { signal }) => {
      stop.abort();
      block(31_000);
      if (goesOn) return Promise.all([aborted(signal), clock.advance(1000)]);
    };
    await live.work(a, job, { signal: stop.signal, onError: (...heard) => errors.push(heard) });
    same(errors.map(([{ code }, { key }]) => [code, key]), [["lease_lost", "slow"]]);
    assert.match(errors[0][0].message, /"slow" may run again.*blocked event loop.*30000/);"""
    node(QUEUE + BLOCK + script, on=timed_site(), goesOn=goes_on)


def test_jobs_that_block_in_turn_let_acks_and_renewals_out_between_them(node, timed_site):
    script = """
    await live.put(a, range(8).map((key) => ({ key })));
    let runs = 0;
    const job = () => void (runs++, block(10_000));
    const working = live.work(a, job, { jobs: 8, signal: stop.signal, onError: fatal });
    for (const ran of range(8)) {
      await until(async () => [runs, (await counts()).acked], [ran + 1, ran + 1]);
      await until(() => clock.isQuiet() && clock.timeouts().includes(1000));
      const renewals = sentTo("/extend").length;
      clock.advance(1000);
      if (ran < 7) await until(() => sentTo("/extend").length > renewals && clock.isQuiet());
    }
    stop.abort();
    await live.put(a, range(8).map((key) => ({ key: `wakes the claim ${key}` })));
    await working;"""
    node(QUEUE + BLOCK + script, on=timed_site())


def test_closing_gives_back_an_item_even_if_its_job_returns(node):
    script = """
    await live.put(a, { key: "k" });
    await live.work(a, (_, { signal }) => Promise.all([aborted(signal), live.close()]));
    const { state, attempts } = await request(at("/item?key=k"));
    same([state, attempts], ["ready", 0]);"""
    node(QUEUE + script)


def test_a_refusal_and_bad_options_reject(node, locked_site):
    script = """
    const live = connect({ url, token });
    await assert.rejects(live.work(a, () => {}), { code: "forbidden" });
    await assert.rejects(live.put(a, { key: "k" }), { code: "forbidden" });
    await assert.rejects(live.work(a, () => {}, { jobs: 0 }), /jobs must be a whole number/);
    await assert.rejects(live.work(a), /needs a function/);"""
    node(script, on=locked_site, token=token("read:*"))


def test_a_job_out_of_touch_is_stopped_and_the_work_goes_on(project, running, timed_site):
    site = timed_site()
    script = """
    const job = ({ attempt }, { signal }) => new Promise((resolve) => {
      console.log("started");
      signal.onabort = () => resolve(console.log(signal.reason.message));
      if (started++) resolve();
    });
    let started = 0;
    process.on("SIGUSR2", () => clock.advance(33_000));
    await connect({ url }).work("q", job, { leaseMs: 33_000, onError() {} });"""
    site.api.post("/queues/q/items", {"key": "k"}).expect()
    client = running(project.background(script, url=site.relayed_url))
    wait_until(client.printed)
    with site.without("network"):
        site.clock.advance(33_000)
        client.signal(signal.SIGUSR2)
        wait_until(lambda: "The lease could not be renewed" in client.printed())
    wait_until(lambda: site.api.get("/queues/q")["acked"] == 1)
    assert client.printed().count("started") == 2
