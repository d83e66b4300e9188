// Who is on the board. They are kept on a board of their own, so that its state stays all cards.

import { element, find } from "../ui.js";

const NAMES_SHOWN = 8;
const TTL_MS = 15_000;

const guest = `Guest ${Math.floor(1000 + 9000 * Math.random())}`;

/**
 * Each window has the key NAME/WINDOW. A member's token can write under its own name only.
 * Without the right to that board, the cards work as ever and nobody is shown.
 * @param {import("../tidings.js").Connection} live @param {string} board
 */
export function showPeople(live, board) {
  const room = `${board}.people`;
  let me = "";
  /** @param {string | undefined} sub @param {string} id */
  const key = (sub, id) => `${(me = (sub ?? guest).split("/")[0])}/${id}`;
  live.presence(room, {}, { key, ttlMs: TTL_MS, onError() {} });
  live.subscribe(room, {
    onPresence: (people) => draw([...people.keys()], me),
    onStatus: (status) => (find("#people").hidden = status !== "live"),
  });
}

/** @param {string[]} names @param {string} me */
function draw(names, me) {
  const others = names.filter((name) => name !== me).sort();
  const chips = others.slice(0, NAMES_SHOWN).map((name) => chip(name));
  if (others.length > NAMES_SHOWN) chips.push(chip(`${others.length - NAMES_SHOWN} more`));
  if (names.includes(me)) chips.unshift(chip(`${me} (you)`, "me"));
  find("#people").replaceChildren(...chips);
}

/** @param {string} text */
const chip = (text, className = "") => element("li", { className, title: text, dir: "auto" }, text);
