import { Writer } from "./batching.js";
import { checkOptions } from "./json.js";
import { keepPresent } from "./presence.js";
import { absolute, requestOnce, retrying, writing } from "./request.js";
import { Group, Subscription, Subscriptions } from "./subscriptions.js";
import { TokenSource, withOwnTokens } from "./tokens.js";
import { onAbort, unlessAborted } from "./waiting.js";
import { Watch } from "./watch.js";
import { work } from "./work.js";

/** @import * as api from "./api.js" */
/** @import { Own } from "./tokens.js" */

const SERVED_FROM = /^(https?:[^?#]*\/)tidings\.js([?#]|$)/.exec(import.meta.url)?.[1];
const MAX_WAIT_MS = 25_000; // In one request, which any proxy lets through.

/** @type {typeof api.connect} */
export function connect({ url = SERVED_FROM ?? "/", signal, ...options } = {}) {
  let [base, life] = ["", new AbortController()];
  let defaults = withOwnTokens(options, life.signal);
  const writer = new Writer();
  const pace = { freeAt: 0 };
  const subscriptions = new Subscriptions(
    () => new Group(new URL(at("events")), { stream: true, ...defaults }),
  );

  /** The URL is checked on first use, as a server may load a page's code. @param {string} path */
  const at = (path) => (base ||= absolute(`${url}`.replace(/\/?$/, "/")).href) + path;

  /** @template {object} Given @param {Given} [given] */
  function withDefaults(given) {
    checkOptions(given);
    const chosen = given ? { ...defaults, ...withOwnTokens(given, life.signal) } : defaults;
    const own = /** @type {Own<Given>} */ (chosen);
    if (own.token instanceof TokenSource) own.token.prepare();
    return own;
  }

  /**
   * @param {string} method @param {string} subject @param {string} route @param {unknown} body
   * @param {api.WriteOptions & {isIdempotent?: boolean}} [options]
   */
  const write = (method, subject, route, body, options) =>
    writer.write(subject, method, at(subject + route), body, withDefaults(options));

  /** For a write that is in no line. @param {string} path @param {object} body @param {Own} own */
  const post = (path, body, own) => retrying(writing(new URL(at(path)), "POST", body, own), own);

  /** Ends what has been started so far. Later calls may be another user's, and get new tokens. */
  function close() {
    const ending = life;
    if (!signal?.aborted) life = new AbortController();
    defaults = withOwnTokens(options, life.signal);
    ending.abort();
  }
  onAbort(signal, close);

  return {
    close,
    subscribe(board, handlers) {
      const subject = boardPath(board);
      const made = new Subscription(`${board}`, at(subject), withDefaults(handlers));
      writer.holdUntil(subject, made.answered); // So that one from "now" gets the next append.
      return subscriptions.add(made, life.signal);
    },
    watch(queue, key, handlers) {
      const [subject, board] = [queuePath(queue), `${queue}~${key}`];
      if (!escaped(key, "key")) throw new TypeError("A key cannot be empty");
      const options = { ...withDefaults(handlers), from: null, onState: null, onPresence: null };
      const made = new Watch(board, at(boardPath(board)), /** @type {any} */ (options));
      made.written = writer.flushed(subject); // Or it could find the key's previous log.
      return subscriptions.add(made, life.signal);
    },
    presence(board, value, options) {
      const url = new URL(at(`${boardPath(board)}/state`));
      return keepPresent(url, value, withDefaults(options), pace, life.signal);
    },
    async history(board, { before = "now", limit, ...options } = {}) {
      const [subject, own] = [boardPath(board), withDefaults(options)];
      const url = new URL(at(`${subject}/events?before=${escaped(before, "seq")}`));
      if (limit !== undefined) url.searchParams.set("limit", `${limit}`);
      await unlessAborted(writer.flushed(subject), own.signal);
      const page = await retrying(() => requestOnce(url, own), own);
      for (const event of page.events) event.board = `${board}`;
      return { ...page, cursor: new URL(page.next, url).searchParams.get("from") };
    },
    async erase(board, seq, options) {
      if (!/^\d+$/.test(`${seq}`)) throw new TypeError(`seq must be a whole number, not ${seq}`);
      const repeatable = { ...options, isIdempotent: true };
      await write("DELETE", boardPath(board), `/events/${seq}`, undefined, repeatable);
    },
    async revoke(sub, options) {
      return post("revocations", { sub, ttlMs: options?.ttlMs }, withDefaults(options));
    },
    async append(board, events, options) {
      const route = options?.close ? "/events?close=true" : "/events";
      return write("POST", boardPath(board), route, events, options);
    },
    async setState(board, changes, options) {
      return write("POST", boardPath(board), "/state", changes, options);
    },
    async broadcast(boards, events, options) {
      return post("events", { boards, events: [events].flat() }, withDefaults(options));
    },
    async createBoard(board, { ttlMs, ...options } = {}) {
      checkOptions({ ttlMs });
      return write("PUT", boardPath(board), "", { ttlMs }, options);
    },
    async deleteBoard(board, { purge, ...options } = {}) {
      await write("DELETE", boardPath(board), purge ? "?purge=true" : "", undefined, options);
    },
    async put(queue, items, options) {
      refuseItemFields(options);
      return write("POST", queuePath(queue), "/items", items, options);
    },
    async deleteItem(queue, key, options) {
      const route = `/item?key=${escaped(key, "key")}`;
      await write("DELETE", queuePath(queue), route, undefined, options);
    },
    async output(queue, key, { waitMs = 0, ...options } = {}) {
      checkOptions({ waitMs });
      const subject = queuePath(queue);
      const url = new URL(at(`${subject}/output?key=${escaped(key, "key")}`));
      const own = withDefaults(options);
      await unlessAborted(writer.flushed(subject), own.signal);
      return awaitOutput(url, waitMs, own);
    },
    async work(queue, job, options) {
      refuseItemFields(options);
      const url = new URL(at(`${queuePath(queue)}/`));
      return work(url, job, withDefaults(options), life.signal);
    },
  };
}

/**
 * Ignored, these would run a job at the wrong time or for the wrong tenant, or lose its value.
 * @param {object} [options]
 */
function refuseItemFields(options) {
  for (const name in options) {
    if (/^(key|group|priority|delayMs|runAt|collect|cron|timeZone|expiresAt|log)$/.test(name)) {
      throw new TypeError(`${name} is not an option; only an item can have it`);
    }
  }
}

/** @param {unknown} text @param {string} what */
function escaped(text, what) {
  if (["string", "number", "bigint"].includes(typeof text)) return encodeURIComponent(`${text}`);
  throw new TypeError(`A ${what} must be a string or a number, not ${text && typeof text}`);
}

/** The server checks names, but these would lead to another route. @param {unknown} name */
function segmentOf(name) {
  const segment = escaped(name, "name");
  if (/^\.{0,2}$/.test(segment)) throw new TypeError(`"${segment}" cannot be a name`);
  return segment;
}

/** @param {unknown} name */
const boardPath = (name) => `boards/${segmentOf(name)}`;
/** @param {unknown} name */
const queuePath = (name) => `queues/${segmentOf(name)}`;

/**
 * Asks again while the key is pending.
 * @param {URL} url @param {number} waitMs @param {Own} options
 */
async function awaitOutput(url, waitMs, options) {
  if (!(waitMs >= 0)) throw new RangeError(`waitMs must be 0 or more, not ${waitMs}`);
  const deadline = performance.now() + Number(waitMs);
  for (let isLast = false; ;) {
    const ask = () => {
      const leftMs = Math.max(Math.round(deadline - performance.now()), 0);
      isLast = !leftMs;
      url.searchParams.set("waitMs", `${Math.min(leftMs, MAX_WAIT_MS)}`);
      return requestOnce(url, options);
    };
    const reply = await retrying(ask, { signal: options.signal, deadline });
    if (reply.state !== "pending" || isLast) return reply;
  }
}
