// What every script of these tests starts with.
/* eslint-disable no-unused-vars */
/* global clock, clockUrl */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { append, connect, follow, request } from "tidings-client";

const same = assert.deepEqual;
const range = (length) => Array.from({ length }, (_, n) => n);
const numbered = (numbers) => numbers.map((n) => ({ n }));

/** Waits until observe() gives what is wanted. */
async function until(observe, wanted = true) {
  for (const deadline = process.uptime() + 30; ; await sleep(10)) {
    try {
      return same(await observe(), wanted);
    } catch (error) {
      if (process.uptime() > deadline) throw error;
    }
  }
}

/** Handlers that record what they are told. */
function recorder(more) {
  const seen = { events: [], states: [], losses: [], statuses: [], errors: [], ends: 0 };
  return {
    seen,
    onEvent: ({ data }) => void seen.events.push(data.n),
    onReload: ({ reason }) => void seen.losses.push(reason),
    onEnd: () => void seen.ends++,
    onStatus(status, error) {
      seen.statuses.push((seen.status = status));
      if (error) seen.errors.push(error.code ?? error.message);
    },
    ...more,
  };
}

const requests = [];
const realFetch = fetch;
globalThis.fetch = (url, init) => {
  requests.push({ url: new URL(url), signal: init?.signal });
  return realFetch(url, init);
};

/** Once the client has set a timer of this length, lets that time pass on the server and here. */
async function elapse(ms) {
  await until(() => clock.isQuiet() && clock.timeouts().includes(ms));
  await realFetch(`${clockUrl}/${ms}`, { method: "POST" });
  clock.advance(ms);
}

/** For each request that is open, how many boards it waits for; 0 if it is not a shared one. */
const waiting = () =>
  requests
    .filter(({ signal }) => signal?.aborted === false)
    .map(({ url }) => (url.searchParams.get("waitMs") === "1" ? null : url))
    .map((url) => url?.searchParams.get("boards")?.split(",").length ?? 0)
    .sort((x, y) => y - x);
