// Who is on the board. They are kept on a board of their own, so that its state stays all cards.

import { element, find, randomKey } from "../ui.js";

const NAMES_SHOWN = 8;
const TTL_MS = 15_000;

const guest = `Guest ${Math.floor(1000 + 9000 * Math.random())}`;

/**
 * Each window has the key NAME/WINDOW. A member's token can write under its own name only.
 * Without the right to that board, the cards work as ever and nobody is shown.
 * @param {import("../tidings.js").Connection} live @param {string} board
 */
export function showPeople(live, board) {
  const [room, windowId] = [`${board}.people`, randomKey()];
  /** @type {Set<string>} */
  let keys = new Set();
  let timer = 0;
  const drawSoon = () => (timer ||= setTimeout(() => ((timer = 0), draw(keys, windowId))));
  const key = (sub = guest) => `${sub}/${windowId}`;
  live.presence(room, {}, { key, ttlMs: TTL_MS, onError() {} });
  live.subscribe(room, {
    onState(state) {
      keys = new Set(Object.keys(state));
      drawSoon();
    },
    onEvent({ data }) {
      if (typeof data?.key !== "string") return;
      if (data.value === null) keys.delete(data.key);
      else keys.add(data.key);
      drawSoon();
    },
    onStatus: (status) => (find("#people").hidden = status !== "live"),
  });
}

/** @param {Set<string>} keys @param {string} windowId */
function draw(keys, windowId) {
  const mine = [...keys].find((key) => key.endsWith(`/${windowId}`));
  const me = mine && nameIn(mine);
  const others = [...new Set([...keys].map(nameIn))].filter((name) => name !== me).sort();
  const chips = others.slice(0, NAMES_SHOWN).map((name) => chip(name));
  if (others.length > NAMES_SHOWN) chips.push(chip(`${others.length - NAMES_SHOWN} more`));
  if (me) chips.unshift(chip(`${me} (you)`, "me"));
  find("#people").replaceChildren(...chips);
}

/** @param {string} key */
const nameIn = (key) => key.split("/")[0];

/** @param {string} text */
const chip = (text, className = "") => element("li", { className, title: text, dir: "auto" }, text);
