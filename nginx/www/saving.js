// How the pages write what a person made: it waits out an outage or a bad token, however long.

import { append } from "./tidings.js";
import { withGoodToken } from "./token.js";
import { keepDigits, randomKey } from "./ui.js";
import { warnBeforeLeaving } from "./unsaved.js";

const PAUSE_MS = 1000;

/**
 * Rejects only if the server refuses the body itself. Until then, closing the page gets a warning.
 * @param {URL} url @param {object} body
 * @param {(refusal?: any) => void} onRefusal Gets the error while a token is awaited, then nothing.
 */
export async function appendPatiently(url, body, onRefusal) {
  const options = { idempotencyKey: randomKey(), reviver: keepDigits };
  /** @param {string} token */
  const send = (token) => {
    onRefusal();
    return append(url, body, { ...options, token });
  };
  const ended = new AbortController();
  warnBeforeLeaving(() => true, ended.signal);
  try {
    for (;;) {
      try {
        return await withGoodToken(send, { onWait: onRefusal });
      } catch (/** @type {any} */ error) {
        if (error.final) throw error;
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
    }
  } finally {
    ended.abort();
  }
}
