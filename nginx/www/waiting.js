// Lists of what is not saved yet, in which each row has its own buttons.

import { LAPSED } from "./saving.js";
import { button, element, explain } from "./ui.js";

/**
 * @typedef {import("./saving.js").Write} Write
 *
 * @typedef {object} Row
 * @property {Write} write
 * @property {string} className
 * @property {Node[]} content
 * @property {Record<string, () => void>} actions By the labels of their buttons.
 */

const UNSURE = "It may have been sent. Trying again this late could send it twice.";
const DOUBT = "Discarded, but it was already on its way, so it may have been saved.";

/**
 * A row for each write that waits, and for each that may have been discarded too late.
 * @template {Write} Item @param {import("./saving.js").WriteQueue<Item>} queue
 * @param {(write: Item) => {text: string, note?: string}} describe @returns {Row[]}
 */
export function waitingRows(queue, describe) {
  /** @param {Item} write @param {string} className @param {Row["actions"]} actions */
  const row = (write, className, actions, note = describe(write).note ?? "") => {
    const text = element("span", { className: "typed", dir: "auto" }, describe(write).text);
    return { write, className, actions, content: [text, element("small", {}, note)] };
  };
  /** @param {Item} write */
  const waiting = (write) => {
    const discard = { Discard: () => queue.discard(write) };
    if (!write.error) return row(write, "", discard);
    const actions = { "Try again": () => queue.retry(write), ...discard };
    const note = write.error === LAPSED ? UNSURE : `Not sent. ${explain(write.error)}`;
    return row(write, "refused", actions, note);
  };
  /** @param {Item} write */
  const doubtful = (write) =>
    row(write, "doubtful", { Dismiss: () => queue.dismiss(write) }, DOUBT);
  return [...queue.doubtful.map(doubtful), ...queue.waiting.map(waiting)];
}

/**
 * Ignores the second click of a double click, which lands on the row that took the first's place.
 * @param {string} label @param {() => void} act
 */
export const rowButton = (label, act) =>
  button(label, (/** @type {any} */ click = {}) => click.detail > 1 || act());

export class RowList {
  /** @type {Map<Write, HTMLElement>} */
  #shown = new Map();

  /**
   * @param {HTMLElement} list
   * @param {(write: any) => void} refocus Takes the focus when the last row goes with it.
   */
  constructor(list, refocus) {
    this.list = list;
    this.refocus = refocus;
  }

  /** A row that has not changed is left alone, and with it the focus. @param {Row[]} rows */
  draw(rows) {
    const before = [...this.#shown];
    const focused = before.findIndex(([, item]) => item.contains(document.activeElement));
    this.#shown = new Map(rows.map((row) => [row.write, this.#drawRow(row)]));
    const items = [...this.#shown.values()];
    arrange(this.list, items);
    if (focused < 0 || this.list.contains(document.activeElement)) return;
    // The row and not its button, which a key that is held down would press.
    const [write] = before[focused];
    const heir = this.#shown.get(write) ?? items[focused] ?? items.at(-1);
    if (heir) heir.focus();
    else this.refocus(write);
  }

  /** @param {Row} row */
  #drawRow({ write, className, content, actions }) {
    const buttons = Object.entries(actions).map(([label, act]) => {
      const made = rowButton(label, act);
      made.ariaLabel = `${label}: ${write.name}`;
      return made;
    });
    const item = element("li", { className, tabIndex: -1 }, ...content, ...buttons);
    const old = this.#shown.get(write);
    return old?.isEqualNode(item) ? old : item;
  }
}

/** Gives a list these children, moving few. @param {HTMLElement} list @param {Element[]} wanted */
export function arrange(list, wanted) {
  const staying = new Set(wanted);
  for (const child of Array.from(list.children)) if (!staying.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else list.insertBefore(child, next);
  }
}
