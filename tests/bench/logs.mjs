// node logs.mjs URL QUEUE JOBS EVENTS RATE watch|work
//
// `watch` puts the jobs, prints "ready" once it waits for them all, and then prints the lags.
// `work` runs them all at once. Each logs EVENTS events, RATE a second.
import assert from "node:assert/strict";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "./tidings.mjs";

const [url, queue] = process.argv.slice(2);
const [jobs, events, rate] = process.argv.slice(4, 7).map(Number);
const live = connect({ url });

/** All processes share this clock. */
const now = () => Number(process.hrtime.bigint()) / 1e6;
const fail = (error) => (console.error(error), process.exit(1));

async function work() {
  const stopping = new AbortController();
  let left = jobs;
  // A job that falls behind catches up, so a slow client cannot lower the load.
  async function job(_, { log }) {
    const start = now() + (Math.random() * 1000) / rate;
    for (let n = 0; n < events; n++) {
      const waitMs = start + (n * 1000) / rate - now();
      if (waitMs > 0) await sleep(waitMs);
      log({ n, at: now() });
    }
    if (!--left) stopping.abort();
  }
  await live.work(queue, job, { jobs, signal: stopping.signal, onError: fail });
}

async function watch() {
  const keys = Array.from({ length: jobs }, (_, n) => `job-${n}`);
  const [lagsMs, lastLagsMs, waiting] = [[], [], new Set()];
  let [first, last] = [Infinity, 0];

  function follow(key, resolve) {
    let next = 0;
    live.watch(queue, key, {
      onStart: ({ attempt }) => attempt === 1 || fail(`${key} ran twice`),
      onEvent({ data: { n, at } }) {
        if (n !== next++) fail(`${key} got event ${n} in place of ${next - 1}`);
        [first, last] = [Math.min(first, at), now()];
        lagsMs.push(last - at);
        if (next === events) lastLagsMs.push(last - at);
      },
      onEnd: ({ state }) => resolve([state, next]),
      onStatus(status, error) {
        if (error) fail(error);
        if (status === "live" && waiting.add(key).size === jobs) console.log("ready");
      },
    });
  }

  await Promise.all(keys.map((key) => live.put(queue, { key, log: true })));
  const ends = await Promise.all(keys.map((key) => new Promise((end) => follow(key, end))));
  for (const end of ends) assert.deepEqual(end, ["done", events]);
  console.log(JSON.stringify({ seconds: (last - first) / 1000, lagsMs, lastLagsMs }));
}

await { work, watch }[process.argv[7]]();
