// Keeps one key of a board's state alive. tidings.js loads this on the first call of presence().

import { internals, request } from "../tidings.js";

/** @import * as api from "./api.js" */

const { askToken, backoff, complain, pause, randomId, tokens } = internals;

const TTL_MS = 30_000;
const RENEWALS_PER_TTL = 3;
const UNTIL_WOKEN_MS = 2 ** 31 - 1; // The longest that a timer can wait.
const LEAVING_MS = 500; // For another tab's last write to arrive.

/**
 * Resolves once it is closed and has removed the key.
 * @param {URL} url The board's state.
 * @param {{value: unknown, onChange: () => void}} mine
 * @param {api.Options & api.PresenceOptions} options @param {AbortSignal} closed
 */
export async function run(url, mine, options, closed) {
  const presence = new Presence(url, options);
  mine.onChange = presence.wake;
  closed.addEventListener("abort", presence.wake);
  if (typeof document === "object") presence.watchPage(closed);
  // One write at a time, of the latest value, so that an older one cannot overtake it.
  while (!closed.aborted) {
    const { signal } = (presence.nap = new AbortController());
    await pause(await presence.renew(mine.value), signal);
  }
  await presence.leave();
  presence.tabs?.close();
}

class Presence {
  nap = new AbortController();
  failures = 0;
  lastError = ""; // Its code.
  away = false; // The page is in the back/forward cache.
  fallbackKey = randomId();
  /** @type {string | undefined} The key that may be in the state. */
  key;
  /** @type {BroadcastChannel | undefined} */
  tabs;

  /** @param {URL} url @param {api.Options & api.PresenceOptions} options */
  constructor(url, options) {
    this.url = url;
    this.options = options;
  }

  wake = () => this.nap.abort();

  /** @param {unknown} value @returns {Promise<number>} How long to wait. */
  async renew(value = {}) {
    const { ttlMs = TTL_MS, onError = complain } = this.options;
    const intervalMs = ttlMs / RENEWALS_PER_TTL;
    if (this.away) return UNTIL_WOKEN_MS;
    try {
      const key = (this.key = await this.chooseKey());
      await this.post(value === null ? { key, value } : { key, value, ttlMs });
      this.failures = 0;
      this.lastError = "";
      return intervalMs;
    } catch (/** @type {any} */ error) {
      const refused = error?.final && error.status < 500;
      // A state that is full may have room later.
      const isNews = error?.final && error.code !== this.lastError;
      this.lastError = error?.code;
      if (refused || isNews) Promise.resolve(error).then(onError).catch(complain);
      return refused ? UNTIL_WOKEN_MS : Math.min(backoff(this.failures++, error), intervalMs);
    }
  }

  async chooseKey() {
    const { key, token } = this.options;
    if (typeof key === "string") return key;
    const sub = subjectOf(await currentToken(token));
    return key ? key(sub) : (sub ?? this.fallbackKey);
  }

  /** If this fails, the key expires by itself. */
  async leave() {
    const { key } = this;
    if (key === undefined) return;
    this.key = undefined;
    this.tabs?.postMessage(key);
    await this.post({ key, value: null }, true).catch(() => {});
  }

  /** @param {api.StateChange} body */
  post(body, keepalive = false) {
    return request(this.url, { token: this.options.token, method: "POST", body, keepalive });
  }

  /** @param {AbortSignal} signal */
  watchPage(signal) {
    /** @param {PageTransitionEvent} transition */
    const onTransition = ({ type }) => {
      this.away = type === "pagehide";
      if (this.away) this.leave();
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

/** @param {api.Token} [token] @returns {Promise<string | undefined>} */
async function currentToken(token) {
  if (typeof token !== "function") return token;
  return (await tokens.get(token)?.catch(() => "")) || askToken(token);
}

/** The server verifies the token; this only reads it. @param {string} [token] */
function subjectOf(token = "") {
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(claims, (character) => character.charCodeAt(0));
    const { sub } = JSON.parse(new TextDecoder().decode(bytes));
    return typeof sub === "string" && sub ? sub : undefined;
  } catch {
    return undefined;
  }
}
