"""How a job of work() fails: by giving up, with a delay of its own, or by timing out."""

import pytest

from harness import Clock
from harness.manual import examples

from .test_work import QUEUE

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


@pytest.fixture
def still(private_site):
    return private_site(clock=Clock())


def test_a_job_gives_up_or_chooses_its_delay_and_odd_values_back_off(node, still):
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
    node(FAILURES + script, on=still)


def test_the_manuals_job_that_gives_up(node, still):
    _, job = examples("client.md", "js", under="Working on a queue")
    script = """
    const via = await proxy(url, ({ path }) => new Response("", { status: +path.slice(1) }));
    await live.put(a, [200, 404, 429].map((key) => ({ key, value: { url: `${via}/${key}` } })));
    await attemptEach(3, deliver);
    const left = (await items()).map(({ state, readyInMs }) => readyInMs ?? state);
    same(left, ["dead", 60_000]);"""
    node(FAILURES + job + script, on=still)
