// Keeps one key of a board's state alive.

import { ignore, notify } from "./errors.js";
import { randomId } from "./json.js";
import { inPage, requestOnce } from "./request.js";
import { subjectOf, TokenSource } from "./tokens.js";
import { backoff, LONGEST_TIMER_MS as UNTIL_WOKEN_MS, onAbort, pause } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { Own } from "./tokens.js" */
/** @typedef {Own<api.Options & api.PresenceOptions>} Options */

const TTL_MS = 30_000;
const RENEWALS_PER_TTL = 3;
const LEAVING_MS = 500; // For another tab's last write to arrive.

/**
 * @param {URL} url The board's state. @param {unknown} value @param {Options} options
 * @param {AbortSignal} closed @returns {api.Presence}
 */
export function keepPresent(url, value, options, closed) {
  const presence = new Presence(url, value, options);
  const end = () => (presence.life.abort(), presence.wake());
  const cancel = onAbort(closed, end);
  const gone = presence.run().finally(cancel);
  return {
    set: (value) => ((presence.value = value), presence.wake()),
    close: () => (end(), gone),
  };
}

class Presence {
  life = new AbortController();
  nap = new AbortController();
  failures = 0;
  #lastError = ""; // Its code.
  #away = false; // The page is in the back/forward cache.
  #fallbackKey = randomId();
  /** @type {string | undefined} The key that may be in the state. */
  key;
  /** @type {BroadcastChannel | undefined} */
  tabs;

  /** @param {URL} url @param {unknown} value @param {Options} options */
  constructor(url, value, options) {
    this.url = url;
    this.value = value;
    this.options = options;
  }

  wake = () => this.nap.abort();

  /** One write at a time, of the latest value, so that an older one cannot overtake it. */
  async run() {
    if (inPage) this.watchPage(this.life.signal);
    while (!this.life.signal.aborted) {
      const { signal } = (this.nap = new AbortController());
      await pause(await this.renew(this.value), signal);
    }
    await this.leave();
    this.tabs?.close();
  }

  /** @param {unknown} value @returns {Promise<number>} How long to wait. */
  async renew(value = {}) {
    const { ttlMs = TTL_MS, onError } = this.options;
    const intervalMs = ttlMs / RENEWALS_PER_TTL;
    if (this.#away) return UNTIL_WOKEN_MS;
    try {
      const key = (this.key = await this.#chooseKey());
      await this.post({ key, value, ttlMs });
      this.failures = 0;
      this.#lastError = "";
      return intervalMs;
    } catch (/** @type {any} */ error) {
      const refused = error?.final && error.status < 500;
      // A state that is full may have room later.
      const isNews = error?.final && error.code !== this.#lastError;
      this.#lastError = error?.code;
      if (refused || isNews) notify(onError, error);
      return refused ? UNTIL_WOKEN_MS : Math.min(backoff(this.failures++, error), intervalMs);
    }
  }

  async #chooseKey() {
    const { key, token } = this.options;
    if (typeof key === "string") return key;
    const sub = subjectOf(token instanceof TokenSource ? await token.current() : token);
    return key ? key(sub) : (sub ?? this.#fallbackKey);
  }

  /** If this fails, the key expires by itself. */
  async leave() {
    const { key } = this;
    if (key === undefined) return;
    this.key = undefined;
    this.tabs?.postMessage(key);
    // With `ttlMs` this is no durable write, so any Redis takes it.
    await this.post({ key, value: null, ttlMs: TTL_MS }, true).catch(ignore);
  }

  /** @param {api.StateChange} body */
  post(body, keepalive = false) {
    const { token, fetch } = this.options;
    return requestOnce(this.url, { token, fetch, method: "POST", body, keepalive });
  }

  /** @param {AbortSignal} signal */
  watchPage(signal) {
    /** @param {PageTransitionEvent} transition */
    const onTransition = ({ type }) => {
      this.#away = type === "pagehide";
      if (this.#away) this.leave();
      else this.wake();
    };
    addEventListener("pagehide", onTransition, { signal });
    addEventListener("pageshow", onTransition, { signal });
    addEventListener("online", this.wake, { signal });
    // Tabs of one user share a key. When one takes it away, the others put it back.
    this.tabs = new BroadcastChannel(`tidings:left ${this.url}`);
    this.tabs.onmessage = ({ data }) => data === this.key && setTimeout(this.wake, LEAVING_MS);
  }
}
