// What a consumer made of one key, and a link to its log. It is asked for by name.

import * as ui from "../ui.js";
import { call, pathOf, unlessNotFound, withQuery } from "./api.js";
import { formatted } from "./json.js";
import { linkTo } from "./place.js";

/**
 * @param {HTMLDetailsElement} panel @param {import("./api.js").View} view @param {string} path
 * @returns {(key: string) => void} Shows the output of a key.
 */
export function prepareOutput(panel, { place, watch }, path) {
  const [input, answer] = [ui.find("input", panel), ui.find(".answer", panel)];
  let drawn = "";
  const reread = watch.repeat(async ({ signal }) => {
    const key = place.get("output");
    const url = withQuery(`${path}/output`, { key });
    const reply = key && (await call(url, { signal }).catch(asAnswer));
    const current = JSON.stringify([key, reply]);
    if (current !== drawn) answer.replaceChildren(...(key ? describe(ui.quote(key), reply) : []));
    drawn = current;
    await linkToLog(ui.find("a", panel), key && `${place.name}~${key}`, signal);
  });
  /** @param {string} key */
  const show = (key) => {
    input.value = key;
    place.set({ output: key });
    reread();
  };
  input.value = place.get("output");
  panel.open = !!input.value;
  panel.ontoggle = () => panel.open || show("");
  panel.onsubmit = (submit) => {
    submit.preventDefault();
    show(input.value);
  };
  return (key) => {
    panel.open = true;
    show(key);
    input.focus();
  };
}

/** @param {HTMLAnchorElement} link @param {string} board @param {AbortSignal} signal */
async function linkToLog(link, board, signal) {
  const canExist = ui.isName(board.replaceAll("~", "_"));
  const info = canExist && (await call(pathOf("boards", board), { signal }).catch(unlessInvalid));
  link.hidden = !info?.finite;
  link.href = linkTo("boards", board);
}

/** For `catch`. @param {any} error */
function unlessInvalid(error) {
  if (error.code !== "invalid_name") throw error;
}

/** For `catch`. @param {any} error */
const asAnswer = (error) => (error.code === "gone" ? { state: "gone" } : unlessNotFound(error));

/** @param {string} key In quotes. @param {any} reply */
function describe(key, reply) {
  /** @param {string} text */
  const say = (text) => ui.element("p", {}, text);
  if (!reply) return [say(`${key} has no output. One that is given lasts up to an hour.`)];
  if (reply.state === "done") return [say(`${key} is done.`), formatted(reply.output)];
  if (reply.state === "gone") return [say(`${key} is done, but there was no room for its output.`)];
  if (reply.state === "pending") return [say(`${key} is not finished yet.`)];
  return [say(`${key} is dead.`), ui.element("pre", { className: "typed" }, reply.error ?? "")];
}
