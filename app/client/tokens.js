// A token function answers for whoever is logged in now. So its token is never shared by the
// function: each connection, follower or lone request has a TokenSource of its own.

import { ignore, isEarly } from "./errors.js";
import { decode } from "./json.js";
import { unlessAborted } from "./waiting.js";

/** @import * as api from "./api.js" */
/**
 * A user's options, as the other modules take them.
 * @template [Given = api.Options]
 * @typedef {Omit<Given, "token"> & {token?: string | TokenSource}} Own
 */

/** @template {api.Options} Given @param {Given} options @returns {Own<Given>} */
export function withOwnTokens(options) {
  const { token } = options;
  if (typeof token === "function") return { ...options, token: new TokenSource(token) };
  return /** @type {Own<Given>} */ (options);
}

export class TokenSource {
  /** @type {Promise<string> | undefined} */
  #latest;
  /** @type {Promise<string> | undefined} The latest, once the function has returned or failed. */
  #answered;
  /** @type {Promise<string> | undefined} The token at the time of close(). */
  #last;

  /** @param {() => string | Promise<string>} ask */
  constructor(ask) {
    this.ask = ask;
  }

  /** Asks for the first token now, while the user who made the call is logged in. */
  prepare() {
    return this.#latest ?? this.#renew();
  }

  /** Another user may log in now, and must not be made the author of the writes under way. */
  close() {
    this.#last ??= this.#latest;
  }

  /** Asks again if the function gave none last time. */
  async current() {
    const latest = this.#latest;
    return (await latest?.catch(ignore)) || this.#replace(latest);
  }

  /**
   * A refused request gets one fresh token. Those refused together ask for it once.
   * @template Result @param {(token?: string) => Promise<Result>} send
   * @param {AbortSignal} [signal]
   */
  async authorize(send, signal) {
    const isFirst = !this.#latest;
    const used = this.prepare();
    const isAwaited = used !== this.#answered;
    try {
      // Even if the function failed, since the board may be public.
      return await send(await unlessAborted(used.catch(ignore), signal));
    } catch (/** @type {any} */ error) {
      if (![401, 403].includes(error?.status) || isEarly(error)) throw error;
      if (isAwaited) await used; // The function's failure is the better explanation.
      if (isFirst) throw error;
      return send(await unlessAborted(this.#replace(used), signal));
    }
  }

  /** @param {Promise<string> | undefined} used */
  #replace(used) {
    return this.#latest && this.#latest !== used ? this.#latest : this.#renew();
  }

  #renew() {
    const asking = (this.#latest = this.#obtain(this.#last));
    asking.catch(ignore).then(() => void (this.#answered = asking));
    return asking;
  }

  /**
   * An error page from the token's source is a failure to retry.
   * @param {Promise<string>} [last]
   */
  async #obtain(last) {
    const { ask } = this;
    const token = String((await ask()) ?? "").trim();
    if (/[^\w.=-]/.test(token)) throw new Error("The token function did not give a token");
    const before = (await last?.catch(ignore)) ?? "";
    return last && subjectOf(token) !== subjectOf(before) ? before : token;
  }
}

/**
 * The `sub` as the server takes it, which is a number's digits. This verifies nothing.
 * @param {string} [token] @returns {string | undefined}
 */
export function subjectOf(token = "") {
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(claims, (character) => character.charCodeAt(0));
    const { sub } = decode(new TextDecoder().decode(bytes), (_, value, { source }) =>
      typeof value !== "number" ? value : Number.isSafeInteger(value) ? `${value}` : source,
    );
    return typeof sub === "string" && sub ? sub : undefined;
  } catch {
    return undefined;
  }
}
