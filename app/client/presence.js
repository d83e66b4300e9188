// Keeps one key of a board's state alive.

import { ignore, isRateLimited, isRefusal, isRevoked, notify } from "./errors.js";
import { randomId } from "./json.js";
import { inPage, requestOnce, retrying } from "./request.js";
import { subjectOf, TokenSource } from "./tokens.js";
import { backoff, LONGEST_TIMER_MS as UNTIL_WOKEN_MS, onAbort, pause } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { Own } from "./tokens.js" */
/** @typedef {Own<api.Options & api.PresenceOptions>} Options */
/** @typedef {{freeAt: number}} Pace When a connection's presences may send their next change. */

const TTL_MS = 30_000;
const RENEWALS_PER_TTL = 3;
// Two fifths of a member's default limits, so that two tabs leave room for messages.
const THROTTLE_MS = 125;
const BYTES_PER_TURN = 1600;

/**
 * @param {URL} url The board's state. @param {unknown} value @param {Options} options
 * @param {Pace} pace @param {AbortSignal} closed @returns {api.Presence}
 */
export function keepPresent(url, value, options, pace, closed) {
  const presence = new Presence(url, value, options, pace);
  const cancel = onAbort(closed, presence.end);
  const gone = presence.run().finally(cancel);
  return { set: (value) => presence.set(value), close: () => (presence.end(), gone) };
}

class Presence {
  #life = new AbortController();
  #idle = new AbortController(); // Ends the wait for a renewal.
  #nap = new AbortController(); // Ends the pause after a failure, which `set` must not.
  #turns = 1; // How many the last value was worth, by its size.
  #failures = 0;
  #lastError = ""; // Its code.
  #away = false; // The page is in the back/forward cache.
  #id = randomId().slice(-12);
  #key = ""; // That may be in the state.
  #url;
  #value;
  #options;
  #pace;
  #ttlMs;

  /** @param {URL} url @param {unknown} value @param {Options} options @param {Pace} pace */
  constructor(url, value, options, pace) {
    this.#url = url;
    this.#value = value;
    this.#options = options;
    this.#pace = pace;
    this.#ttlMs = options.ttlMs ?? TTL_MS;
  }

  #wake = () => (this.#idle.abort(), this.#nap.abort());
  end = () => (this.#life.abort(), this.#wake());

  /** @param {unknown} value */
  set(value) {
    this.#value = value;
    this.#idle.abort();
  }

  /** One write at a time, of the latest value, so that an older one cannot overtake it. */
  async run() {
    const { signal } = this.#life;
    if (inPage) this.#watchPage(signal);
    while (!signal.aborted) {
      const idle = (this.#idle = new AbortController()).signal;
      this.#nap = new AbortController();
      await pause(this.#away ? UNTIL_WOKEN_MS : await this.#renew(this.#value), idle);
      if (idle.aborted && !signal.aborted) await pause(this.#takeTurn(), signal);
    }
    const deadline = performance.now() + this.#ttlMs; // By then the key has gone by itself.
    await retrying(() => this.#leave(), { deadline }, isRateLimited).catch(ignore);
  }

  /** How long a change must wait. However many wait, none lets its key expire. */
  #takeTurn() {
    const now = performance.now();
    const waitMs = Math.min(Math.max(this.#pace.freeAt - now, 0), this.#ttlMs / RENEWALS_PER_TTL);
    this.#pace.freeAt = now + waitMs + (this.#options.throttleMs ?? THROTTLE_MS) * this.#turns;
    return waitMs;
  }

  /** @param {unknown} value @returns {Promise<number>} How long to wait. */
  async #renew(value = {}) {
    const intervalMs = this.#ttlMs / RENEWALS_PER_TTL;
    try {
      this.#key = await this.#chooseKey();
      this.#turns = Math.max(new Blob([JSON.stringify(value)]).size / BYTES_PER_TURN, 1);
      await this.#post(value);
      this.#failures = 0;
      this.#lastError = "";
      return intervalMs;
    } catch (/** @type {any} */ error) {
      const refused = isRefusal(error);
      // A state that is full may have room later.
      const isNews = error?.final && error.code !== this.#lastError;
      this.#lastError = error?.code;
      if (refused || isNews) notify(this.#options.onError, error);
      if (isRevoked(error)) {
        this.#key = "";
        this.end();
      }
      const waitMs = Math.min(backoff(this.#failures++), intervalMs);
      await pause(Math.max(waitMs, error?.retryAfterMs ?? 0), this.#nap.signal);
      return refused ? UNTIL_WOKEN_MS : 0;
    }
  }

  async #chooseKey() {
    const { key, token } = this.#options;
    if (typeof key === "string") return key;
    const sub = subjectOf(token instanceof TokenSource ? await token.current() : token);
    return key ? key(sub, this.#id) : `${sub ?? this.#id}/${this.#id}`;
  }

  /** If this fails, the key expires by itself. */
  async #leave() {
    if (this.#key) await this.#post(null);
  }

  /** With `ttlMs`, a deletion is no durable write: any Redis takes it. @param {unknown} value */
  #post(value) {
    const { token, fetch } = this.#options;
    const body = { key: this.#key, value, ttlMs: this.#ttlMs };
    const keepalive = value === null;
    return requestOnce(this.#url, { token, fetch, method: "POST", body, keepalive });
  }

  /** @param {AbortSignal} signal */
  #watchPage(signal) {
    /** @param {PageTransitionEvent} transition */
    const onTransition = ({ type }) => {
      this.#away = type === "pagehide";
      if (this.#away) this.#leave().catch(ignore);
      else this.#wake();
    };
    addEventListener("pagehide", onTransition, { signal });
    addEventListener("pageshow", onTransition, { signal });
    addEventListener("online", this.#wake, { signal });
  }
}
