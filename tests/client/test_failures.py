"""How a job of work() fails: by giving up, with a delay of its own, or by timing out."""

from harness.manual import examples

from .test_work import BLOCK, QUEUE

FAILURES = (
    QUEUE
    + """
    const set = (body) => request(at("/settings"), { method: "PATCH", body });
    const items = async () => (await request(at("/items"))).items;
    /** Gives each item one attempt. */
    function attemptEach(count, job, options) {
      const counting = (...given) => (--count || stop.abort(), job(...given));
      return live.work(a, counting, { signal: stop.signal, onError() {}, ...options });
    }"""
)


def test_a_job_gives_up_or_chooses_its_delay_and_odd_values_back_off(node, timed):
    script = """
    const failure = (fields) => Object.assign(new Error("no"), fields);
    const hostile = Object.defineProperty(failure(), "dead", { get: assert.fail });
    const odd = [NaN, Infinity, null, "soon", 5n, {}].map((delayMs) => failure({ delayMs }));
    const cases = [
      [failure({ dead: true }), "dead"],
      [failure({ dead: true, delayMs: NaN }), "dead"],
      [failure({ delayMs: 59_999.7 }), 60_000],
      [failure({ delayMs: 1e300 }), 365 * 86_400_000],
      ...[...odd, hostile, failure({ dead: "false" })].map((thrown) => [thrown, "backoff"]),
      [failure({ delayMs: -1e300 }), "ready"],
    ];
    await live.put(a, cases.map((_, n) => ({ key: 100 + n, value: n })));
    await attemptEach(cases.length, ({ value }) => Promise.reject(cases[value][0]));
    const fate = ({ state, readyInMs: ms }) => (ms >= 750 && ms <= 1000 ? "backoff" : ms ?? state);
    same(
      (await items()).map((item) => [fate(item), item.error, item.attempts]),
      cases.map(([, wanted]) => [wanted, "no", 1]),
    );"""
    node(FAILURES + script, on=timed)


def test_the_manuals_job_that_gives_up(node, timed):
    _, job = examples("client.md", "js", under="Working on a queue")
    script = """
    const via = await proxy(url, ({ path }) => new Response("", { status: +path.slice(1) }));
    await live.put(a, [200, 404, 429].map((key) => ({ key, value: { url: `${via}/${key}` } })));
    await attemptEach(3, deliver);
    const left = (await items()).map(({ state, readyInMs }) => readyInMs ?? state);
    same(left, ["dead", 60_000]);"""
    node(FAILURES + job + script, on=timed)


def test_a_job_that_times_out_is_stopped_and_uses_its_attempt(node, timed):
    script = """
    clock.isRunning = false;
    async function pass(ms) {
      await realFetch(`${clockUrl}/${ms}`, { method: "POST" });
      clock.advance(ms);
    }
    await set({ timeoutMs: 20_000 });
    await live.put(a, [{ key: "returns" }, { key: "throws" }]);
    const [signals, errors] = [[], []];
    const job = async ({ key }, { signal }) => {
      signals.push(signal);
      await aborted(signal);
      if (key === "throws") throw Object.assign(new Error("late"), { dead: true });
    };
    const working = attemptEach(2, job, { jobs: 2, onError: ({ code }) => errors.push(code) });
    await until(() => signals.length, 2);
    await pass(19_999);
    same(signals.map((signal) => signal.aborted), [false, false]);
    await pass(1);
    await working;
    same([errors, signals[0].reason.message], [["timed_out", "timed_out"], "The job timed out"]);
    const left = (await items()).map(({ state, error, attempts }) => [state, error, attempts]);
    same(left, Array(2).fill(["delayed", "timed out", 1]));"""
    node(FAILURES + script, on=timed)


def test_a_job_that_ignores_its_timeout_loses_its_place_and_its_result(node, timed):
    """The server's clock stands still, so its lease is live, and it would take a late ack."""
    script = """
    clock.isRunning = false;
    await set({ timeoutMs: 500 });
    await live.put(a, [{ key: "hangs" }, { key: "next" }]);
    let finish;
    const job = ({ key }) => key === "next" || new Promise((resolve) => (finish = resolve));
    const errors = [];
    const working = attemptEach(2, job, { onError: ({ code }) => errors.push(code) });
    await until(() => !!finish);
    clock.advance(1499);
    await until(clock.isQuiet);
    same([sentTo("/extend"), sentTo("/claim").length], [[], 1]);
    clock.advance(1);
    await working;
    finish("late");
    await new Promise(setImmediate);
    same([errors, sentTo("/retry").length, sentTo("/ack").length], [["timed_out"], 1, 1]);
    same((await items()).map(({ key, error }) => [key, error]), [["hangs", "timed out"]]);"""
    node(FAILURES + script, on=timed)


def test_a_job_that_blocks_past_its_timeout_is_not_done(node, timed):
    script = """
    await set({ timeoutMs: 5000 });
    await live.put(a, [{ key: "a quick one", value: 4999 }, { key: "slow", value: 5000 }]);
    const errors = [];
    const onError = ({ code }, { key }) => errors.push([code, key]);
    await attemptEach(2, ({ value }) => block(value), { onError });
    same(errors, [["timed_out", "slow"]]);
    same((await items()).map(({ key, error }) => [key, error]), [["slow", "timed out"]]);"""
    node(FAILURES + BLOCK + script, on=timed)


def test_a_timeout_that_the_server_notices_first_is_no_lost_lease(node, timed):
    script = """
    clock.isRunning = false;
    await set({ timeoutMs: 1100 });
    await live.put(a, { key: "k" });
    const errors = [];
    async function job(_, { signal }) {
      await realFetch(`${clockUrl}/100`, { method: "POST" });
      await elapse(1000);
      await until(() => sentTo("/extend").length === 1 && clock.timeouts().includes(1000));
      clock.advance(100);
      errors.push(signal.reason.message);
    }
    await attemptEach(1, job, { onError: ({ code }) => errors.push(code) });
    same(errors, ["The job timed out", "timed_out"]);"""
    node(FAILURES + script, on=timed)
