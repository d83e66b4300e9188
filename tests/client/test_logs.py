"""A job's log(), in Node."""

LOGS = """
    const live = connect({ url });
    const stop = new AbortController();
    const errors = [];
    const onError = (error, item) => errors.push([error.code ?? error.name, item?.key]);
    const options = { signal: stop.signal, onError };
    const post = (route, body) => request(`${url}/queues/${a}${route}`, { method: "POST", body });
    const put = (...keys) => live.put(a, keys.map((key) => ({ key, log: true })));
    async function logged(key) {
      const all = [];
      const onEvent = ({ job, data }) => void all.push(job ?? data.n);
      await new Promise((onEnd) => live.subscribe(`${a}~${key}`, { onEvent, onEnd }));
      return all;
    }
    const through = async (meddle) => connect({ url: await proxy(url, (asked, forward) =>
      asked.path.endsWith("/log") ? meddle(asked, forward) : forward(),
    ) });"""


def test_a_key_that_cannot_name_a_log_fails_only_its_own_put(node):
    script = """
    const puts = ["one", "two words", "three"].map((key) => live.put(a, { key, log: true }));
    const added = { results: ["added"] };
    same(await outcomes(puts), [added, "invalid_name", added]);
    await assert.rejects(live.put(a, { key: "k" }, { log: true }), /only an item can have it/);"""
    node(LOGS + script)


def test_jobs_share_requests_and_end_after_their_events(node):
    script = """
    await put(...range(40));
    const counts = [2500, ...Array(39).fill(30)];
    function job({ key, attempt }, { log }) {
      if (attempt === 2) return stop.abort();
      for (const n of range(20)) log({ n });
      log(numbered(range(counts[key]).slice(20)));
      if (key === "0") throw Object.assign(new Error(), { delayMs: 0 });
    }
    await live.work(a, job, { ...options, jobs: 40 });
    same(await logged(0), ["started", ...range(2500), "retrying", "started", "done"]);
    for (const n of range(39)) same(await logged(n + 1), ["started", ...range(30), "done"]);
    same(errors, [["Error", "0"]]);
    assert(sentTo("/log").length < 10);"""
    node(LOGS + script)


def test_events_are_stored_once_through_outages(node):
    script = """
    await put("x", "y");
    const fates = ["loses its answer", "never arrives"];
    const worker = await through(async (_, forward) => {
      const fate = fates.shift();
      const reply = fate !== "never arrives" && (await forward());
      return fate !== "loses its answer" && reply;
    });
    const job = (_, { log }) => log({ n: 0 }).then(() => (stop.abort(), void log({ n: 1 })));
    await worker.work(a, job, { ...options, jobs: 2 });
    for (const key of "xy") same(await logged(key), ["started", 0, 1, "done"]);
    same([fates, errors], [[], []]);"""
    node(LOGS + script)


def test_an_ack_that_waits_for_its_log_keeps_its_lease_and_holds_up_no_other(node):
    script = """
    await put("logs", "quiet");
    let isDown = true;
    const worker = await through((_, forward) => !isDown && forward());
    const job = ({ key }, { log }) => void (key === "logs" ? log({ n: 0 }) : stop.abort());
    const working = worker.work(a, job, { ...options, jobs: 2 });
    same(await logged("quiet"), ["started", "done"]);
    const renewals = sentTo("/extend").length;
    await until(() => sentTo("/extend").length > renewals);
    same(await live.output(a, "logs"), { state: "pending" });
    isDown = false;
    await working;
    same([await logged("logs"), errors], [["started", 0, "done"], []]);"""
    node(LOGS + script)


def test_after_a_refusal_the_log_has_no_hole_and_the_job_is_done(node, private_site):
    script = """
    await put("full", "large", "fine");
    const sizes = { full: 100_000, large: 300_000, fine: 0 };
    const results = {};
    async function job({ key }, { log }) {
      await log({ n: 0 });
      stop.abort();
      const calls = [log({ n: 1, text: "x".repeat(sizes[key]) }), log({ n: 2 })];
      results[key] = [...(await outcomes(calls)), ...(await outcomes([log({ n: 3 })]))];
      log({ n: 4 });
    }
    await live.work(a, job, { ...options, jobs: 3 });
    const thrice = (code) => Array(3).fill(code);
    same(results, { full: thrice("full"), large: thrice("too_large"), fine: thrice(undefined) });
    same(errors.sort(), [["full", "full"], ["too_large", "large"]]);
    for (const key of ["full", "large"]) same(await logged(key), ["started", 0, "done"]);
    same(await logged("fine"), ["started", ...range(5), "done"]);
    for (const key of ["full", "large"]) {
      const end = await new Promise((onEnd) => live.watch(a, key, { onEnd }));
      same(end, { state: "done", output: null, truncated: true });
    }"""
    node(LOGS + script, on=private_site("--max-board-bytes", "64K"))


def test_an_output_that_is_dropped_is_marked_as_missing(node):
    script = """
    await put("large", "circular");
    const results = { large: "x".repeat(300_000), circular: globalThis };
    const job = ({ key }, { log }) => log({}).then(() => (stop.abort(), results[key]));
    await live.work(a, job, { ...options, jobs: 2 });
    for (const key in results) {
      const end = await new Promise((onEnd) => live.watch(a, key, { onEnd }));
      same(end, { state: "done", output: null, truncated: true });
    }"""
    node(LOGS + script)


def test_what_waits_is_bounded(node):
    script = """
    await put("k");
    const worker = await through(() => Response.json({ results: [{}] }));
    let accepted;
    async function job(_, { log }) {
      stop.abort();
      const calls = await outcomes(range(600).map(() => log({ text: "x".repeat(33_000) })));
      accepted = calls.indexOf("backlog_full");
      same(new Set(calls.slice(accepted)), new Set(["backlog_full"]));
    }
    await worker.work(a, job, options);
    same([accepted, sentTo("/log").length, errors], [500, 501, [["backlog_full", "k"]]]);"""
    node(LOGS + script)


def test_a_lost_lease_or_a_deleted_key_stops_the_job_at_its_next_event(node):
    script = """
    clock.isRunning = false; // So no renewal tells it.
    await put("deleted", "released");
    const heard = [];
    async function job({ key }, { log, signal }) {
      await (key === "deleted" ? live.deleteItem(a, key) : post("/release", { keys: [key] }));
      stop.abort();
      await log({ n: 0 }).catch(({ code }) => heard.push([code, signal.aborted]));
      await log({ n: 1 });
    }
    await live.work(a, job, { ...options, jobs: 2 });
    same(heard, [["lost", true], ["lost", true]]);
    same([await logged("deleted"), errors], [["started", "deleted"], [["lease_lost", "released"]]]);
    same((await live.put(a, { key: "deleted" })).results, ["added"]);
    same((await post("/take", { max: 9 })).items.length, 2);"""
    node(LOGS + script)


def test_a_job_that_logs_past_its_time_limit_has_timed_out(node, timed_site):
    script = """
    clock.isRunning = false;
    await request(`${url}/queues/${a}/settings`, { method: "PATCH", body: { timeoutMs: 5000 } });
    await put("k");
    async function job(_, { log }) {
      stop.abort();
      await fetch(`${clockUrl}/5000`, { method: "POST" });
      const now = performance.now();
      performance.now = () => now + 4900; // The server's limit passes first.
      await log({ n: 0 });
    }
    await live.work(a, job, options);
    same(errors, [["timed_out", "k"]]);"""
    node(LOGS + script, on=timed_site())


def test_a_worker_stops_when_an_outage_outlasts_the_lease_of_a_job_that_logs(node):
    script = """
    await put("k");
    let isDown = false;
    const via = await proxy(url, (_, forward) => !isDown && forward());
    const job = (_, { log }) => void (stop.abort(), (isDown = true), log({ n: 0 }));
    await connect({ url: via }).work(a, job, { ...options, leaseMs: 900 });
    same(errors.at(-1), ["lease_lost", "k"]);"""
    node(LOGS + script)


def test_a_log_that_is_added_under_a_lease_starts_with_the_next_attempt(node):
    script = """
    await live.put(a, { key: "k" });
    let n = 0;
    async function job(item, { log }) {
      await (item.log ? stop.abort() : put("k"));
      await log({ n: n++ });
    }
    await live.work(a, job, options);
    same([await logged("k"), sentTo("/log").length, errors], [["started", 1, "done"], 1, []]);"""
    node(LOGS + script)


def test_mistakes_are_reported_once(node):
    script = """
    await put("k");
    let late;
    async function job(_, { log }) {
      stop.abort();
      late = log;
      for (const wrong of ["text", 7, null, undefined, new Date(), [[]], [{ n: 9 }, 1]]) {
        await assert.rejects(log(wrong), /takes objects/);
      }
      await log([]);
      log({ n: 0 });
    }
    await live.work(a, job, options);
    same(await outcomes([late({ n: 1 })]), ["job_ended"]);
    same(await logged("k"), ["started", 0, "done"]);
    same(errors, [["TypeError", "k"], ["job_ended", "k"]]);"""
    node(LOGS + script)
