"""connect().watch(), in Node."""

import pytest

from browser.website import SECRET, token
from harness import wait_until

WATCH = """
    const asAdmin = { token: globalThis.access };
    const live = connect({ url, ...asAdmin });
    const at = (route) => `${url}/queues/${a}${route}`;
    const post = (route, body) => request(at(route), { method: "POST", body, ...asAdmin });
    const put = (key) => live.put(a, { key, log: true });
    const claim = async () => (await post("/claim", {})).items[0].lease;
    const log = (lease, ...numbers) => post("/log", { lease, events: numbered(numbers) });
    const ack = (lease, output) => post("/ack", { leases: [lease], outputs: [output] });
    const ended = (state, output) => ({ state, output });
    function watch(key, more, connection = live) {
      const seen = [];
      const note = (name, value) => Object.defineProperty(seen, name, { value, writable: true });
      const { close } = connection.watch(a, key, {
        onStart: ({ attempt }) => seen.push(`attempt ${attempt}`),
        onEvent: ({ data }) => seen.push(data.n),
        onRetry: () => seen.push("retry"),
        onEnd: (end) => seen.push(end),
        onStatus: (status) => note("status", status),
        onError: ({ code }) => seen.push(code),
        ...more,
      });
      return note("close", close);
    }
    const isWaiting = (seen) => until(() => seen.status === "live" && waiting()[0] > 0);"""


def test_watches_before_during_and_after_a_job_see_the_same(node):
    script = """
    const [early, closed] = [watch("ann/7"), watch("ann/7")];
    await isWaiting(early);
    closed.close();
    await put("ann/7");
    let lease = await claim();
    await log(lease, 0, 1);
    const during = watch("ann/7", { mustExist: true });
    await post("/retry", { leases: [lease], delayMs: 0 });
    await log((lease = await claim()), 2);
    await ack(lease, 42);
    const all = ["attempt 1", 0, 1, "retry", "attempt 2", 2, ended("done", 42)];
    for (const seen of [early, during, watch("ann/7")]) {
      await until(() => seen.status, "stopped");
      same(seen, all);
    }
    same(closed, []);"""
    node(WATCH + script)


def test_each_way_to_end(node):
    script = """
    await put("dead");
    await post("/retry", { leases: [await claim()], dead: true });
    put("deleted"); // A watch comes after the connection's writes.
    const all = ["dead", "deleted", "unknown"].map((key) => watch(key, { mustExist: true }));
    await live.deleteItem(a, "deleted");
    await until(() => all, [["attempt 1", ended("dead")], [ended("deleted")], [ended("gone")]]);
    assert.throws(() => watch(""), /cannot be empty/);
    const refused = watch("two words");
    await until(() => [refused.status, refused], ["stopped", ["invalid_name"]]);"""
    node(WATCH + script)


def test_many_watches_share_requests_and_end_when_their_queue_is_deleted(node):
    script = """
    await Promise.all(range(100).map(put));
    const all = range(100).map((key) => watch(key));
    await until(waiting, [64, 36]);
    await log(await claim(), 7);
    await until(() => all[0], ["attempt 1", 7]);
    await request(at(""), { method: "DELETE" });
    await until(() => all.flat(), ["attempt 1", 7, ...Array(100).fill(ended("deleted"))]);"""
    node(WATCH + script)


@pytest.mark.parametrize("stream", [True, False])
def test_a_log_that_comes_and_goes_with_no_event_ends_its_watch(node, stream):
    script = """
    const seen = watch("k", {}, connect({ url, stream }));
    await isWaiting(seen);
    async function comeAndGo() {
      await put("k");
      await request(at(""), { method: "DELETE" });
    }
    // The server may miss one that is so brief.
    await until(async () => (seen.length || (await comeAndGo()), seen), [ended("deleted")]);"""
    node(WATCH + script, stream=stream)


def test_a_watch_that_was_away_follows_a_new_log_or_ends_as_gone(node):
    script = """
    let isDown = false;
    const via = await proxy(url, (_, forward) => forward().then((reply) => !isDown && reply));
    const away = connect({ url: via, stream: false });
    await Promise.all([put("again"), put("gone")]);
    await log(await claim(), 0);
    const [again, gone] = ["again", "gone"].map((key) => watch(key, {}, away));
    await until(() => [again, waiting()], [["attempt 1", 0], [2]]);
    isDown = true;
    await request(at(""), { method: "DELETE" });
    await until(() => gone.status, "reconnecting");
    await put("again");
    const lease = await claim();
    await log(lease, 1, 2);
    await ack(lease, "new");
    isDown = false;
    await until(() => again, ["attempt 1", 0, "attempt 1", 1, 2, ended("done", "new")]);
    await until(() => gone, [ended("gone")]);"""
    node(WATCH + script)


def test_a_watch_starts_again_when_redis_loses_the_end_of_its_log(project, running, private_site):
    site = private_site()
    script = """connect({ url }).watch("q", "k", {
      onStart: () => console.log("start"),
      onEvent: ({ data }) => console.log(data.n),
      onEnd: ({ state }) => console.log(state),
    });"""
    site.api.post("/queues/q/items", {"key": "k", "log": True}).expect()
    lease = site.api.post("/queues/q/claim", {"leaseMs": 600_000})["items"][0]["lease"]
    site.api.post("/queues/q/log", {"lease": lease, "events": [{"n": "kept"}]}).expect(201)
    site.redis.client.save()
    site.api.post("/queues/q/log", {"lease": lease, "events": [{"n": "lost"}]}).expect(201)
    client = running(project.background(script, url=site.url))
    wait_until(lambda: "lost" in client.printed())
    with site.without("redis"):
        pass
    site.await_health()
    site.api.post("/queues/q/ack", {"leases": [lease]}).expect()
    wait_until(lambda: "done" in client.printed())
    assert client.printed() == ["start", "kept", "lost", "start", "kept", "done"]


def test_a_watch_goes_on_with_a_new_token(node, timed_site, queue):
    script = """
    await put("ann/7");
    const lease = (await post("/claim", { leaseMs: 600_000 })).items[0].lease;
    const page = connect({ url, token: () => tokens.shift() });
    const seen = watch("ann/7", {}, page);
    await isWaiting(seen);
    await fetch(`${clockUrl}/120000`, { method: "POST" });
    await until(() => tokens.length, 0);
    await log(lease, 0);
    await ack(lease, 1);
    await until(() => seen, ["attempt 1", 0, ended("done", 1)]);"""
    tokens = [token(f"read:{queue}~ann/*", seconds) for seconds in (60, 3600)]
    setup = f"globalThis.access = {token('admin')!r};"
    node(setup + WATCH + script, on=timed_site(secret=SECRET), a=queue, tokens=tokens)
