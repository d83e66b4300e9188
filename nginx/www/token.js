// The token of this tab: asked for when the server first wants one, and gone when the tab closes.

import { ask } from "./dialog.js";
import { button, element } from "./ui.js";

/**
 * What will be done as soon as there is a token, when that cannot be undone.
 * @typedef {{action: string, effect: string, danger?: boolean}} Pending
 */

const STORAGE_KEY = "tidings:token";

let token = stored((storage) => storage.getItem(STORAGE_KEY)) ?? "";
let declined = false;
/** @type {Promise<boolean> | undefined} */
let asking;
let withdrawal = new AbortController();
const awaiting = element("ul", { className: "notice outage", hidden: true });

export const currentToken = () => token;

/** @param {any} error */
export const needsToken = (error) => error?.status === 401 || error?.status === 403;

/**
 * Runs a request, and again with a new token for as long as the user offers one.
 * @template Result @param {(token: string) => Promise<Result>} send @returns {Promise<Result>}
 */
export async function withToken(send) {
  for (;;) {
    const used = token;
    try {
      return await send(used);
    } catch (error) {
      if (!(await renewToken(error, used))) throw error;
    }
  }
}

/**
 * Like withToken, for work that must not be lost: while it is refused, it waits for another token.
 * @template Result @param {(token: string) => Promise<Result>} send
 * @param {{onWait?: (error: any) => void, signal?: AbortSignal}} [options]
 * @returns {Promise<Result>}
 */
export async function withGoodToken(send, { onWait, signal } = {}) {
  for (;;) {
    const used = token;
    try {
      return await send(used);
    } catch (error) {
      if (!needsToken(error)) throw error;
      if (used !== token) continue;
      onWait?.(error);
      renewToken(error, used);
      await nextToken(signal);
      signal?.throwIfAborted();
    }
  }
}

/** Waits until any part of the page is given a token. @param {AbortSignal} [signal] */
export const nextToken = (signal) =>
  new Promise((resolve) => {
    addEventListener("tokenchange", resolve, { once: true, signal });
    signal?.addEventListener("abort", resolve, { once: true });
    if (signal?.aborted) resolve(undefined);
  });

/**
 * Whether a request that failed with this error and token now has another token to try.
 * @param {any} error @param {string} used
 */
export async function renewToken(error, used) {
  if (error?.status !== 401) return false;
  if (used !== token) return true;
  if (declined) return false;
  const verdict = error.code === "token_expired" ? "has expired" : "was refused";
  const reason = used ? `That token ${verdict}.` : "This server needs a token.";
  // Nobody asked for this dialog, so it must not take the keyboard from someone who is writing.
  const aside = !!document.activeElement?.matches(":read-write");
  return (asking ??= showDialog(reason, aside)); // Requests that are refused together share it.
}

/**
 * A button for a notice, if a token can mend the error.
 * @param {any} error @param {() => void} retry @param {Pending} [pending]
 */
export function tokenRemedy(error, retry, pending) {
  if (!needsToken(error)) return [];
  const change = async () => {
    withdrawal.abort();
    await asking;
    if (await (asking = showDialog("Paste a token that allows this.", false, pending))) retry();
  };
  return [button(token ? "Use another token" : "Enter a token", change)];
}

/** Has the dialog say what a token will set off. @param {string[]} names */
export function showAwaitingToken(names) {
  const lines = ["With a token, this will run:", ...names];
  if (lines.join("") === awaiting.textContent) return; // A screen reader would say it again.
  awaiting.replaceChildren(...lines.map((line) => element("li", {}, line)));
  awaiting.hidden = !names.length;
}

/** @param {string} value */
export function setToken(value) {
  token = value;
  declined = false;
  stored((storage) => storage.setItem(STORAGE_KEY, value));
  dispatchEvent(new Event("tokenchange"));
}

/** @param {string} reason @param {boolean} aside @param {Pending} [pending] */
async function showDialog(reason, aside, pending) {
  const input = element("input", {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "off",
    pattern: "\\s*(Bearer )?[\\w.=\\-]+\\s*",
    title: "Letters, digits, dots, dashes and underscores",
  });
  const command = element("code", {}, "tidings token --secret-file FILE --scope SCOPE");
  const advice = ["It is kept until this tab closes. To make one: ", command];
  const { signal } = (withdrawal = new AbortController());
  const question = { title: "Access token", action: "Continue", ...pending, aside, signal };
  const given = await ask(question, [
    element("p", {}, reason),
    pending ? element("p", { className: "notice" }, pending.effect) : awaiting,
    element("label", {}, "Token", input),
    element("p", { className: "muted" }, ...advice),
  ]);
  asking = undefined;
  declined = !given;
  if (given) setToken(input.value.trim().replace(/^Bearer /, ""));
  return given;
}

/**
 * Browsers that block storage throw; what was to be kept then lasts as long as the page.
 * @template Result @param {(storage: Storage) => Result} use
 */
export function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
