"""connect().put() and work(), in Node."""

import signal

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


def test_a_job_that_throws_or_gives_too_much_is_retried_with_the_error(node):
    script = """
    await live.put(a, [{ key: "throws" }, { key: "large" }]);
    const failed = new Set();
    const job = ({ key }) => (key === "large" ? "x".repeat(300_000) : assert.fail("no such user"));
    const onError = (_, item) => failed.add(item.key);
    const working = live.work(a, job, { signal: stop.signal, onError });
    await until(async () => (await request(at("/item?key=throws"))).error, "no such user");
    await until(async () => /\\d/.test((await request(at("/item?key=large"))).error));
    stop.abort();
    await working;
    same([failed.size, (await counts()).acked], [2, 0]);"""
    node(QUEUE + script)


def test_a_long_job_keeps_its_lease_and_finishes_after_the_signal(node, timed_site):
    script = """
    await live.put(a, [{ key: "long" }, { key: "next" }]);
    const job = async (_, { signal }) => {
      stop.abort();
      for (const _ of range(5)) await elapse(11_000);
      same([signal.aborted, (await request(at("/item?key=long"))).holder], [false, "me"]);
    };
    await live.work(a, job, { leaseMs: 33_000, holder: "me", signal: stop.signal });
    same(await counts(), { ready: 1, leased: 0, delayed: 0, acked: 1 });"""
    node(QUEUE + script, on=timed_site())


def test_a_job_is_stopped_when_its_key_is_deleted_or_its_lease_is_lost(node):
    script = """
    await live.put(a, [{ key: "deleted" }, { key: "released" }]);
    const reasons = [];
    const job = async ({ key }, { signal }) => {
      if (key === "deleted") await request(at("/item?key=deleted"), { method: "DELETE" });
      else await request(at("/release"), { method: "POST", body: { keys: [key] } });
      clock.advance(200_000); // To the next renewal.
      await aborted(signal);
      if (reasons.push(signal.reason.message) === 2) stop.abort();
    };
    await live.work(a, job, { leaseMs: 600_000, signal: stop.signal });
    same(reasons, ["The key was deleted", "The lease was lost"]);
    const { items } = await request(at("/items"));
    same(items.map(({ key, state }) => [key, state]), [["released", "ready"]]);"""
    node(QUEUE + script)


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
