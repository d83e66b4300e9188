/** @import * as api from "./api.js" */

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Text is JSON already. @param {unknown} body @returns {string | undefined} */
export const encode = (body) => (typeof body === "string" ? body : JSON.stringify(body));

/**
 * JSON.parse, whose reviver gets each number's `source` in Node 20 too. There, a number that
 * parsing would change goes through the parser as a marked string.
 * @param {string} text @param {api.Reviver} [reviver]
 */
export function decode(text, reviver) {
  if (!reviver || "rawJSON" in JSON) return JSON.parse(text, /** @type {any} */ (reviver));
  const mark = randomId();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || `${+token}` === token ? token : `"${mark}${token}"`,
  );
  return JSON.parse(marked, function (key, value) {
    if (typeof value === "object") return reviver.call(this, key, value, Object());
    const isMarked = typeof value === "string" && value.startsWith(mark);
    const source = isMarked ? value.slice(mark.length) : JSON.stringify(value);
    return reviver.call(this, key, isMarked ? +source : value, { source });
  });
}

/** A page that came without HTTPS has no randomUUID. */
export const randomId = () =>
  crypto.randomUUID?.() ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
