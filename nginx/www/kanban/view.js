// Drawing the columns. Elements are kept from one drawing to the next, and with them the focus,
// a drag, and whatever is being typed.

import { find, fromTemplate } from "../ui.js";
import { COLUMNS } from "./cards.js";

/** @typedef {import("./cards.js").Card} Card */

/** @type {Map<string, HTMLElement>} */
let cardElements = new Map();

/** @param {(column: string, input: HTMLInputElement) => void} onAdd */
export function buildColumns(onAdd) {
  for (const { id, name, empty } of COLUMNS) {
    const column = fromTemplate("column");
    column.id = id;
    column.ariaLabel = name;
    find(".name", column).textContent = name;
    find(".empty", column).textContent = empty;
    const input = find("input", column);
    input.ariaLabel = `New card in ${name}`;
    find("form", column).onsubmit = (/** @type {Event} */ submit) => {
      submit.preventDefault();
      onAdd(id, input);
    };
    find("#columns").append(column);
  }
}

/** @param {Card[]} cards @param {Set<string>} unsaved */
export function drawCards(cards, unsaved) {
  const focused = document.activeElement;
  const column = focused?.closest("section");
  cardElements = new Map(cards.map((card) => [card.key, drawCard(card, unsaved.has(card.key))]));
  for (const { id } of COLUMNS) {
    const inColumn = cards.filter((card) => card.column === id);
    const elements = inColumn.map(
      (card) => /** @type {HTMLElement} */ (cardElements.get(card.key)),
    );
    arrange(find(`#${id} .cards`), elements);
    find(`#${id} .count`).textContent = inColumn.length;
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    (focused.isConnected ? focused : column)?.focus({ preventScroll: true });
  }
}

/** Or its column, if it has gone. @param {Card} card */
export function focusCard({ key, column }) {
  (cardElements.get(key) ?? find(`#${column}`)).focus();
  cardElements.get(key)?.scrollIntoView({ block: "nearest" });
}

/** @param {Card} card @param {boolean} unsaved */
function drawCard({ key, title, malformed }, unsaved) {
  const card = cardElements.get(key) ?? fromTemplate("card");
  card.classList.toggle("malformed", malformed);
  card.classList.toggle("unsaved", unsaved);
  if (card.dataset.key !== key || find(".title", card).textContent !== title) {
    card.dataset.key = key;
    find(".title", card).textContent = title;
    find(".edit", card).ariaLabel = `Edit ${title}`;
    find(".delete", card).ariaLabel = `Delete ${title}`;
  }
  return card;
}

/** Gives a list these children, moving few. @param {HTMLElement} list @param {Element[]} wanted */
function arrange(list, wanted) {
  const staying = new Set(wanted);
  for (const child of Array.from(list.children)) if (!staying.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else list.insertBefore(child, next);
  }
}
