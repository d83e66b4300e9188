// A connection's writes. Each board and queue has a line of calls, with one request in flight, so
// the calls are stored in their order. Those that wait meanwhile share the next request.
//
// The server stores a request whole or not at all. After an outage the same request is sent again,
// under the same idempotency key. If it is refused, its halves are sent in turn, until each refusal
// has reached the call that caused it. So too after the wait for a member's limit, because a large
// request could wait for ever while the member's small ones use up what it needs.

import { clientError, ignore, isRateLimited, wasNotStored } from "./errors.js";
import { encode } from "./json.js";
import { RETRY_MS, retrying, writing } from "./request.js";
import { nextTurn, onAbort, pause, Semaphore } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { Own } from "./tokens.js" */
/** @typedef {Own<api.WriteOptions> & {isIdempotent?: boolean}} Options */
/** @typedef {Set<Call | (() => unknown)>} Line A function is called in its turn, and awaited. */

export const MAX_OBJECTS = 1000; // The server's limit.
const MAX_LENGTH = 256 * 1024; // As UTF-8 this is under 1 MiB, which nginx keeps in memory.
const MAX_REQUESTS = 128; // Over all lines, since each takes a socket.
const MAX_BACKLOG = 256 * 1024 * 1024;
const CALL_OVERHEAD = 1024; // About the bytes that a waiting call takes beside its text.

export const backlogFull = () =>
  clientError("backlog_full", "Too many writes are waiting, so this one was not sent. Await some");

export class Writer {
  /** @type {Map<string, Line>} */
  #lines = new Map();
  backlog = 0;
  #requests = new Semaphore(MAX_REQUESTS);

  /**
   * Not async, which would keep `body` in memory beside its text.
   * @param {string} subject The board or queue.
   * @param {string} method @param {string} url @param {unknown} body @param {Options} options
   * @returns {Promise<any>}
   */
  write(subject, method, url, body, options) {
    const call = new Call(method, url, encode(body, url), options);
    const size = call.length + CALL_OVERHEAD;
    this.reserve(size);
    return this.send(subject, call).finally(() => (this.backlog -= size));
  }

  /** @param {string} subject @param {Call} call */
  send(subject, call) {
    const line = this.#lineOf(subject).add(call);
    const cancel = onAbort(call.options.signal, () => (line.delete(call), call.abort()));
    call.result.then(cancel, cancel);
    return call.result;
  }

  /** Adds to the backlog, or throws if that is full. @param {number} size */
  reserve(size) {
    if (this.backlog + size > MAX_BACKLOG && this.backlog) throw backlogFull();
    this.backlog += size;
  }

  /** Later writes wait for this. @param {string} subject @param {Promise<unknown>} ready */
  holdUntil(subject, ready) {
    this.#lineOf(subject).add(() => ready);
  }

  /** Waits for the writes made so far. @param {string} subject */
  flushed(subject) {
    return new Promise((resolve) => this.#lineOf(subject).add(() => resolve(undefined)));
  }

  /** @param {string} subject */
  #lineOf(subject) {
    let line = this.#lines.get(subject);
    if (!line) {
      this.#lines.set(subject, (line = new Set()));
      queueMicrotask(() => this.#drain(subject, /** @type {Line} */ (line)));
    }
    return line;
  }

  /** @param {string} subject @param {Line} line */
  async #drain(subject, line) {
    while (line.size) {
      const [first] = line;
      if (first instanceof Call) {
        await this.#requests.acquire();
        const batch = batchFrom(first, line);
        await sendBatch(batch);
        this.#requests.release();
        for (const call of batch) line.delete(call);
        if (line.size) await nextTurn();
      } else {
        await first();
        line.delete(first);
      }
    }
    this.#lines.delete(subject);
  }
}

export class Call {
  deadline = performance.now() + RETRY_MS;
  /** @type {(result: unknown) => void} */
  resolve = ignore;
  /** @type {(error: unknown) => void} */
  reject = ignore;
  result = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
  /** @type {() => unknown} */
  onAbort = ignore;
  count = 0; // Of its objects, once it is in a batch.

  /**
   * @param {string} method @param {string} url @param {string | undefined} text
   * @param {Options} options
   */
  constructor(method, url, text, options) {
    this.method = method;
    this.url = url;
    this.text = text;
    this.length = text?.length ?? 0;
    this.options = options;
  }

  get isAborted() {
    return !!this.options.signal?.aborted;
  }

  abort() {
    this.reject(this.options.signal?.reason);
    this.onAbort();
  }

  /**
   * Its objects; or none, if it needs a request of its own. Text that is not whole JSON could join
   * with its neighbour's.
   * @returns {any[]}
   */
  read() {
    const { method, url, text = "", options } = this;
    if (method !== "POST" || url.includes("?") || options.idempotencyKey !== undefined) return [];
    try {
      return [JSON.parse(text)].flat();
    } catch {
      return [];
    }
  }

  /** @param {Call[]} calls This one, and those that share its request. */
  bodyOf(calls) {
    return calls.length > 1 ? `[${calls.map(withoutBrackets)}]` : this.text;
  }

  /** @param {any} reply @param {Call[]} calls */
  settle(reply, calls) {
    if (calls.length > 1) shareOut(reply, calls);
    else this.resolve(reply);
  }

  /** @param {Call} other */
  isLike({ url, options }) {
    const { token, reviver, fetch } = this.options;
    const hasSameOptions = options.reviver === reviver && options.fetch === fetch;
    return url === this.url && options.token === token && hasSameOptions;
  }
}

/**
 * The calls at the head of a line that can share a request.
 * @param {Call} first @param {Line} line
 */
function batchFrom(first, line) {
  if (line.size === 1 || !line.has(first)) return [first];
  const [batch, keys] = [/** @type {Call[]} */ ([]), new Set()];
  let [count, length] = [0, 0];
  for (const call of line) {
    if (!(call instanceof Call) || !call.isLike(first)) break;
    const objects = call.read();
    call.count = objects.length;
    count += call.count;
    length += call.length;
    if (!call.count || count > MAX_OBJECTS || length > MAX_LENGTH) break;
    if (isState(call) && guardsAny(objects, keys)) break;
    batch.push(call);
  }
  return batch.length ? batch : [first];
}

/** @param {Call} call */
const isState = ({ url }) => url.endsWith("/state");

/**
 * The server holds each guard against the state before the request, so a guard must not follow a
 * change to its key. This also adds the changes' keys to `keys`.
 * @param {any[]} changes @param {Set<unknown>} keys
 */
function guardsAny(changes, keys) {
  /** The key 7 is the key "7", and parsing has rounded a large one. @param {any} change */
  const keyOf = (change) =>
    typeof change?.key === "object" ? "" : +change?.key || `${change?.key}`;
  const clashes = changes.some((each) => each?.ifValue !== undefined && keys.has(keyOf(each)));
  for (const change of changes) keys.add(keyOf(change));
  return clashes;
}

/** Settles each call. @param {Call[]} batch @returns {Promise<void>} */
async function sendBatch(batch) {
  const calls = batch.filter((call) => !call.isAborted);
  if (!calls.length) return;
  const [first] = calls;
  const { url, method, options } = first;
  const signal = whenAllAbort(calls);
  let isInDoubt = false;
  /** @param {unknown} error */
  const mayRepeat = (error) => {
    isInDoubt ||= !wasNotStored(error);
    if (!isInDoubt) return !(isRateLimited(error) && calls.length > 1);
    return method !== "DELETE" || !!options.isIdempotent; // A second one could take a newer write.
  };
  try {
    // A request that was hung up on could still be stored, after the next one.
    const own = options.signal ? { ...options, signal: undefined, withdrawn: signal } : options;
    const { deadline } = calls[calls.length - 1];
    const write = writing(new URL(url), method, first.bodyOf(calls), own);
    await retrying(async () => first.settle(await write(), calls), { signal, deadline }, mayRepeat);
  } catch (/** @type {any} */ error) {
    if (calls.length === 1 || !mayBeOneCallsFault(error, calls, isInDoubt)) {
      return calls.forEach((call) => call.reject(error));
    }
    await pause(error.retryAfterMs, signal);
    await sendBatch(calls.splice(0, calls.length / 2));
    await sendBatch(calls);
  }
}

/** @param {Call} call */
function withoutBrackets({ text = "" }) {
  const json = text.trim();
  return json[0] === "[" ? json.slice(1, -1) : json;
}

/** @param {Call[]} calls */
function whenAllAbort(calls) {
  if (!calls.every((call) => call.options.signal)) return undefined;
  const all = new AbortController();
  let left = calls.length;
  for (const call of calls) call.onAbort = () => --left || all.abort();
  return all.signal;
}

/**
 * Only a state refuses a token for what is in the body. That refusal comes before the server looks
 * at the idempotency key, so after a try in doubt it does not show that nothing was stored.
 * @param {any} error @param {Call[]} calls @param {boolean} isInDoubt
 */
function mayBeOneCallsFault(error, calls, isInDoubt) {
  const [call] = calls;
  if (isRateLimited(error)) return !isInDoubt;
  // Changes with `ttlMs` are taken even by a Redis that could lose them.
  if (error?.code === "unsafe_redis") return isState(call);
  if (error?.status === 403) return error.final && isState(call) && !isInDoubt;
  // The key of an item with a log is part of a board's name.
  if (error?.code === "invalid_name") return calls.some(({ text }) => text?.includes('"log"'));
  if (error?.code === "closed") return false;
  return [400, 409, 413, 500, 507].includes(error?.status) && error.final;
}

/** @param {api.NewItem} item */
const lacksKey = ({ key, keyBase64 }) => (key ?? keyBase64 ?? null) === null;

/**
 * Gives each call the answer that it would have got alone.
 * @param {any} reply @param {Call[]} calls
 */
function shareOut(reply, calls) {
  const renewals = new Set(reply.renewed?.map(Number));
  let [start, seq] = [0, Number(reply.seq)];
  for (const call of calls) {
    if (reply.results) {
      /** @param {unknown[]} all */
      const own = (all) => all.slice(start, start + call.count);
      const hasNewKeys = reply.keys && call.read().some(lacksKey);
      call.resolve({ results: own(reply.results), ...(hasNewKeys && { keys: own(reply.keys) }) });
    } else {
      const renewed = [...Array(call.count).keys()].filter((at) => renewals.has(start + at));
      const count = reply.count > 0 ? call.count - renewed.length : 0;
      call.resolve({
        seq,
        count,
        nextSeq: seq + count,
        ...(count && renewed.length && { renewed }),
      });
      seq += count;
    }
    start += call.count;
  }
}
