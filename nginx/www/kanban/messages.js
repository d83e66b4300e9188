// What stays in view at the foot of the window: unsaved changes, refusals, and Undo.

import { tokenRemedy } from "../token.js";
import { button, element, explain, find } from "../ui.js";

const UNDO_SHOWN_MS = 10_000;
const UNDOS_KEPT = 50;

/** @type {(() => void)[]} The latest is last. They outlast their messages, for Ctrl+Z. */
let undos = [];
/** @type {HTMLElement | undefined} Where Tab goes, if it is the next key after a deletion. */
let freshUndo;
let unsavedShown = "";

/** @param {number} count @param {any} [refusal] Why they wait for another token. */
export function showUnsaved(count, refusal) {
  const changes = count === 1 ? "1 change is" : `${count} changes are`;
  const text = count ? `${changes} not saved yet. ${refusal ? explain(refusal) : ""}`.trim() : "";
  if (text === unsavedShown) return;
  unsavedShown = text;
  const parts = text ? [element("span", {}, text), ...tokenRemedy(refusal, () => {})] : [];
  find("#saving").replaceChildren(...parts);
}

/** @param {string} message @param {() => void} retry */
export function showFailure(message, retry) {
  const toast = addToast(
    message,
    button("Try again", () => (toast.remove(), retry())),
    button("Dismiss", () => toast.remove(), "quiet"),
  );
}

/** @param {string} message @param {() => void} restore */
export function offerUndo(message, restore) {
  const undo = () => {
    undos = undos.filter((other) => other !== undo);
    toast.remove();
    restore();
  };
  undos = [...undos, undo].slice(-UNDOS_KEPT);
  freshUndo = button("Undo", undo);
  freshUndo.ariaKeyShortcuts = "Control+Z Meta+Z";
  const toast = addToast(message, freshUndo);
  toast.classList.add("calm");
  const fade = () =>
    toast.matches(":hover, :focus-within") ? setTimeout(fade, UNDO_SHOWN_MS) : toast.remove();
  setTimeout(fade, UNDO_SHOWN_MS);
}

export function prepareUndo() {
  // While capturing, so that the key that deletes a card is seen before its Undo is offered.
  addEventListener("keydown", onKey, { capture: true });
  addEventListener("pointerdown", () => (freshUndo = undefined));
}

/** @param {KeyboardEvent} press */
function onKey(press) {
  const next = freshUndo;
  freshUndo = undefined;
  if (find("dialog:modal") || find(":focus:read-write")) return;
  const command = (press.ctrlKey || press.metaKey) && !press.shiftKey && !press.altKey;
  if (command && press.key.toLowerCase() === "z") undos.at(-1)?.();
  else if (press.key === "Tab" && !press.shiftKey && next?.isConnected) next.focus();
  else return;
  press.preventDefault();
}

/** @param {string} message @param {Node[]} actions */
function addToast(message, ...actions) {
  const toast = element("div", { className: "notice" }, element("span", {}, message), ...actions);
  find("#toast").append(toast);
  find("#toast").scrollTop = find("#toast").scrollHeight;
  return toast;
}
