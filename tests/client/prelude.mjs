// What every script of these tests starts with.
/* eslint-disable no-unused-vars */
/* global clock, clockUrl */

import assert from "node:assert/strict";
import http from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { append, connect, follow, request } from "tidings-client";

const same = assert.deepEqual;
const range = (length) => Array.from({ length }, (_, n) => n);
const numbered = (numbers) => numbers.map((n) => ({ n }));

/** For an onError that must not be called. The client would catch what it threw. */
const fatal = (error) => (console.error(error), process.exit(1));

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

/** Each request that the client makes, in either way. Its signal aborts when it is over. */
const requests = [];
const [realFetch, realRequest] = [fetch, http.request];
const record = (url, { signal, body } = {}) => requests.push({ url: new URL(url), signal, body });
const sentTo = (route) => requests.filter(({ url }) => url.pathname.endsWith(route));
globalThis.fetch = (url, init) => (record(url, init), realFetch(url, init));
http.request = (url, options) => {
  const [made, over] = [realRequest(url, options), new AbortController()];
  const [end, destroy] = [made.end.bind(made), made.destroy.bind(made)];
  made.destroy = (error) => (over.abort(), destroy(error));
  made.end = (body) => {
    record(url, { signal: over.signal, body });
    clock.awaitAnswer(url, { signal: over.signal, body });
    return end(body);
  };
  return made;
};

/**
 * Starts a proxy, and gives its URL. meddle({path, body}, forward) gives the Response to send, or
 * nothing to break the connection.
 */
async function proxy(target, meddle) {
  const server = http.createServer(async (asked, answer) => {
    const { method, headers, url: path } = asked;
    const body = (await text(asked)) || undefined;
    const passed = Object.entries(headers).filter(([name]) => /^(auth|idem)/.test(name));
    const forward = () => realFetch(target + path, { method, headers: passed, body });
    const reply = await meddle({ path, body }, forward);
    if (!reply) return asked.socket.destroy();
    answer.writeHead(reply.status, [...reply.headers].flat()).end(await reply.text());
  });
  server.unref().on("connection", (socket) => socket.unref());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${server.address().port}`;
}

/** How a broken connection fails. Debian's Node 18 makes its requests with fetch. */
const BROKEN = process.getBuiltinModule ? "ECONNRESET" : "TypeError";

/** Each promise's value, or the code of its error. */
const outcomes = (promises) =>
  Promise.all(promises.map((promise) => promise.catch((error) => error.code ?? error.name)));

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
