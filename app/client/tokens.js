// A token function answers for whoever is logged in now. So its token is never shared by the
// function: each connection, follower or lone request has a TokenSource of its own.

import { ignore, isEarly, isRevoked } from "./errors.js";
import { decode } from "./json.js";
import { pause, unlessAborted } from "./waiting.js";

/** @import * as api from "./api.js" */
/**
 * A user's options, as the other modules take them.
 * @template [Given = api.Options]
 * @typedef {Omit<Given, "token"> & {token?: string | TokenSource}} Own
 */
/** @typedef {{token: Promise<string>, isPending: boolean}} Answer What the function gave once. */

const NEXT_SECOND_MS = 1100;

/**
 * @template {api.Options} Given @param {Given} options
 * @param {AbortSignal} [closed] Of the connection. @returns {Own<Given>}
 */
export function withOwnTokens(options, closed) {
  const { token } = options;
  if (typeof token === "function") return { ...options, token: new TokenSource(token, closed) };
  return /** @type {Own<Given>} */ (options);
}

export class TokenSource {
  /** @type {Answer | undefined} */
  #latest;
  #lastToken = "";
  #revoked = ""; // Is sent while the function gives no other, so that the error says why.
  /** @type {Promise<string> | undefined} */
  #nextSecond;

  /** @param {() => string | Promise<string>} ask @param {AbortSignal} [closed] */
  constructor(ask, closed) {
    this.ask = ask;
    this.closed = closed;
  }

  /** Asks for the first token now, while the user who made the call is logged in. */
  prepare() {
    return this.#latest ?? this.#askAgain();
  }

  /** Asks again if the function gave none last time. */
  async current() {
    const answer = this.prepare();
    return (await answer.token.catch(ignore)) || this.#after(answer).token;
  }

  /**
   * A token whose `iat` is in whole seconds is refused if it was made in the second of a
   * revocation. So a request that is refused as revoked gets one more, made after that second.
   * @template Result @param {(token?: string) => Promise<Result>} send
   * @param {AbortSignal} [signal]
   */
  async authorize(send, signal) {
    /** @param {Promise<string | undefined>} pending */
    const sendWith = async (pending) => {
      const token = (await unlessAborted(pending, signal)) || this.#revoked;
      return send(token).catch((error) => {
        if (token && error?.status === 401) this.#revoked = isRevoked(error) ? token : "";
        throw error;
      });
    };
    return this.#sendOrRenew(sendWith).catch((error) => {
      if (!isRevoked(error)) throw error;
      this.#nextSecond ??= pause(NEXT_SECOND_MS).then(() => {
        this.#nextSecond = undefined;
        return this.#askAgain().token;
      });
      return sendWith(this.#nextSecond);
    });
  }

  /**
   * A refused request gets one fresh token. Those refused together ask for it once.
   * @template Result @param {(token: Promise<string | undefined>) => Promise<Result>} send
   */
  async #sendOrRenew(send) {
    const isFirst = !this.#latest;
    const answer = this.prepare();
    const { token, isPending } = answer;
    try {
      // Even if the function failed, since the board may be public.
      return await send(token.catch(ignore));
    } catch (/** @type {any} */ error) {
      if (![401, 403].includes(error?.status) || isEarly(error)) throw error;
      if (isPending) await token; // If the function has just failed, that is the better error.
      if (isFirst) throw error;
      return send(this.#after(answer).token);
    }
  }

  /** @param {Answer} refused */
  #after(refused) {
    return this.#latest === refused ? this.#askAgain() : this.prepare();
  }

  #askAgain() {
    const answer = { token: this.#obtain(), isPending: true };
    answer.token.catch(ignore).then(() => (answer.isPending = false));
    return (this.#latest = answer);
  }

  /** After a close, another user may have logged in. The writes under way are not theirs. */
  async #obtain() {
    const { ask, closed } = this;
    const keepsUser = this.#latest && closed?.aborted;
    const token = String((await ask()) ?? "").trim();
    // An error page from the token's source is a failure to retry.
    if (/[^\w.=-]/.test(token)) throw new Error("The token function did not give a token");
    if (keepsUser && subjectOf(token) !== subjectOf(this.#lastToken)) return this.#lastToken;
    if (token) this.#revoked = "";
    return (this.#lastToken = token);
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
