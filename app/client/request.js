// Requests to Tidings, with a token, a limit on silence, and retries where they are safe.

import { clientError, isRateLimited, redirectedWrite, TidingsError } from "./errors.js";
import { decode, encode, randomId } from "./json.js";
import { send } from "./transport.js";
import { backoff, onAbort, PATIENCE_MS, pause } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { Own } from "./tokens.js" */
/** @import { Message } from "./transport.js" */
/**
 * Where `signal` hangs up on a request, `withdrawn` only keeps it from being sent.
 * @typedef {Own<api.RequestOptions> & {withdrawn?: AbortSignal}} Options
 */

/** Half as long as the server remembers an idempotency key. */
export const RETRY_MS = 300_000;
const UPLOAD_BYTES_PER_MS = 20; // On a slow link.
const LATE_MS = 100;
const GRACE_MS = 1000;

export const inPage = typeof document === "object";

/** @param {string | URL} url */
export function absolute(url) {
  try {
    const whole = new URL(url, inPage ? document.baseURI : globalThis.location?.href);
    if (/^https?:$/.test(whole.protocol)) return whole;
  } catch {
    // The error below says more.
  }
  const shown = `${url}`.split("?")[0]; // A query may hold a token.
  throw new TypeError(`Tidings needs a whole URL here, like "https://example.com", not "${shown}"`);
}

/**
 * Text that a header cannot hold would look like an outage.
 * @param {string} text @param {string} what
 */
function asHeader(text, what) {
  const trimmed = `${text}`.trim();
  if (!/[^\t -~\x80-\xff]/.test(trimmed)) return trimmed;
  throw clientError("invalid_argument", `The ${what} has a character that no header can hold`);
}

/**
 * Calls a route once, and gives its JSON.
 * @param {URL} url @param {Options} options @param {number} [waitMs] For a body that is text.
 */
export async function requestOnce(url, options, waitMs = options.body?.waitMs) {
  const { method, headers, body } = options;
  waitMs ??= Number(url.searchParams.get("waitMs"));
  return askForJson({ url, method, headers, body: encode(body, url), waitMs }, options);
}

/** @param {Message} message @param {Options} options */
async function askForJson(message, options) {
  let text = "";
  await receive(message, options, (chunk) => void (text += chunk));
  return text ? decode(text, options.reviver) : null;
}

/**
 * Gives a function that makes one try of a write. All its tries have the same idempotency key.
 * @param {URL} url @param {string} method @param {unknown} body
 * @param {Options & {idempotencyKey?: string}} options
 */
export function writing(url, method, body, options) {
  if (typeof body === "string" && /^\s*[^\s{[]/.test(body)) {
    throw clientError("invalid_argument", "Give an object, an array of them, or such JSON as text");
  }
  const given = options.idempotencyKey;
  const key = given === undefined ? randomId() : asHeader(given, "idempotencyKey");
  const headers = method === "POST" ? { "Idempotency-Key": key } : undefined;
  const message = { url, method, headers, body: encode(body, url), waitMs: 0 };
  return async () => {
    const reply = await askForJson(message, options);
    if (reply?.next === undefined) return reply;
    throw redirectedWrite(url); // Only a read's answer has `next`.
  };
}

/**
 * Repeats `attempt` until it works or is refused, or until the deadline on performance.now().
 * @template Result @param {() => Promise<Result>} attempt
 * @param {{signal?: AbortSignal, deadline?: number, longestWaitMs?: number}} options
 * @param {(error: unknown) => boolean} mayRepeat Is asked after each failure that is no refusal.
 */
export async function retrying(
  attempt,
  { signal, deadline = performance.now() + RETRY_MS, longestWaitMs = Infinity },
  mayRepeat = () => true,
) {
  const [start, startDate] = [performance.now(), Date.now()];
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (/** @type {any} */ error) {
      // A member's writes may have spent their time in line, behind others that were slowed down.
      if (isRateLimited(error)) deadline = start + RETRY_MS;
      const wait = Math.min(backoff(failures, error), longestWaitMs);
      if (error?.final || !mayRepeat(error) || performance.now() + wait > deadline) throw error;
      await pause(wait, signal);
      // Some systems stop performance.now() while they sleep, and the server's memory runs on.
      if (signal?.aborted || Date.now() - startDate > deadline - start) throw error;
    }
  }
}

/**
 * Passes on an answer's text as it comes, until `onText` gives true.
 * @param {Message} message @param {Options} options
 * @param {(text: string) => void | Promise<boolean>} onText @returns {Promise<void>}
 */
export function receive(message, options, onText) {
  const { token } = options;
  /** @param {string} [bearer] */
  const attempt = (bearer) => {
    if (!bearer) return exchange(message, options, onText);
    const headers = { ...message.headers, Authorization: `Bearer ${asHeader(bearer, "token")}` };
    return exchange({ ...message, headers }, options, onText);
  };
  return typeof token === "object" && token
    ? token.authorize(attempt, options.signal ?? options.withdrawn)
    : attempt(token);
}

/** @type {typeof receive} */
async function exchange(message, options, onText) {
  const { signal } = options;
  (signal ?? options.withdrawn)?.throwIfAborted();
  const { reply, hangUp } = send(message, options);
  const quietMs = (Number(message.waitMs) || 0) + (message.body?.length ?? 0) / UPLOAD_BYTES_PER_MS;
  const watchdog = new Watchdog(quietMs + PATIENCE_MS, hangUp);
  const cancel = onAbort(signal, hangUp);
  try {
    const { status, retryAfter, text } = await reply;
    let problem = "";
    for await (const chunk of text) {
      watchdog.feed();
      if (status >= 300) problem += chunk;
      else if (await onText(chunk)) return;
    }
    if (status >= 300) throw new TidingsError(status, problemIn(problem, options), retryAfter);
  } catch (error) {
    if (signal?.aborted) throw signal.reason;
    throw watchdog.hasFired ? new Error("The server did not answer") : error;
  } finally {
    watchdog.stop();
    cancel();
    hangUp();
  }
}

/** @param {string} text @param {Options} options */
function problemIn(text, { reviver }) {
  try {
    return decode(text, reviver);
  } catch {
    return undefined; // A proxy's page.
  }
}

/** Calls `onSilence` once it has not been fed for `ms`. */
class Watchdog {
  hasFired = false;
  #due = 0;
  #timer = 0;
  #hadGrace = false;

  /** @param {number} ms @param {() => void} onSilence */
  constructor(ms, onSilence) {
    this.ms = Math.ceil(ms);
    this.onSilence = onSilence;
    this.feed();
    this.#checkIn(this.ms);
  }

  feed() {
    this.#due = performance.now() + this.ms;
    this.#hadGrace = false;
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /** @param {number} ms */
  #checkIn(ms) {
    this.#timer = setTimeout(() => this.#check(), ms);
  }

  /** After a blocked event loop, the answer may be waiting to be read. So a late check waits on. */
  #check() {
    const leftMs = Math.round(this.#due - performance.now());
    if (leftMs > 0) return this.#checkIn(leftMs);
    if (leftMs < -LATE_MS && !this.#hadGrace) {
      this.#hadGrace = true;
      return this.#checkIn(GRACE_MS);
    }
    this.hasFired = true;
    this.onSilence();
  }
}
