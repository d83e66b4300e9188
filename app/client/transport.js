// One HTTP request. Node's fetch takes three times as long as its http module, so Node uses that.

import { redirectedWrite } from "./errors.js";

/**
 * @typedef {object} Message
 * @property {string} [method]
 * @property {any} [headers]
 * @property {string} [body]
 * @property {boolean} [keepalive]
 * @property {typeof fetch} [fetch]
 *
 * @typedef {{status: number, retryAfter?: string | null, text: AsyncIterable<string>}} Reply
 *
 * @typedef {object} Exchange
 * @property {Promise<Reply>} reply
 * @property {() => void} hangUp Harmless once the reply has been read.
 */

// Other runtimes imitate `process`, but give their own name here. Node 20 has no `navigator`.
const isNode = /^Node/.test(globalThis.navigator?.userAgent ?? "Node");
const { process, Buffer } = Object(globalThis);

/** @param {URL} url @param {Message} message @returns {Exchange} */
export function send(url, message) {
  const name = url.protocol === "https:" ? "node:https" : "node:http";
  const http = isNode && !message.fetch && process?.getBuiltinModule?.(name);
  return http ? sendWithNode(http, url, message) : sendWithFetch(url, message);
}

/** @param {any} http @param {URL} url @param {Message} message @returns {Exchange} */
function sendWithNode(http, url, message) {
  const { method = "GET", headers, body } = message;
  const request = http.request(url, { method, headers });
  if (body) request.setHeader("Content-Length", Buffer.byteLength(body));
  /** @type {Exchange | undefined} */
  let redirected;
  /** @type {Promise<Reply>} */
  const reply = new Promise((resolve, reject) => {
    request.on("error", reject).on("response", (/** @type {any} */ response) => {
      const { statusCode: status, headers } = response;
      const text = response.setEncoding("utf8");
      const isRedirect = status >= 300 && status < 400 && headers.location;
      if (!isRedirect) return resolve({ status, retryAfter: headers["retry-after"], text });
      response.resume();
      if (method !== "GET" && status < 307) return reject(redirectedWrite(url));
      // Fetch knows where the token may go.
      resolve((redirected = sendWithFetch(url, message)).reply);
    });
  });
  request.end(body);
  return { reply, hangUp: () => (request.destroy(), redirected?.hangUp()) };
}

/** @param {URL} url @param {Message} message @returns {Exchange} */
function sendWithFetch(url, { method, headers, body, keepalive, fetch = globalThis.fetch }) {
  const line = new AbortController();
  // Or tabs with the same URL queue for the cache's lock. Writes reuse their preflight.
  const cache = body ? "default" : "no-store";
  const reply = fetch(url, { method, headers, body, keepalive, cache, signal: line.signal }).then(
    ({ status, headers, body }) => ({
      status,
      retryAfter: headers.get("Retry-After"),
      text: decoded(body),
    }),
  );
  return { reply, hangUp: () => line.abort() };
}

/** Safari cannot iterate over a stream. @param {ReadableStream<Uint8Array> | null} body */
async function* decoded(body) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk; (chunk = (await reader?.read())?.value);) yield chunk;
}
