// A question with two answers.

import { button, element, find, randomKey } from "./ui.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} action The label of the button that agrees.
 * @property {boolean} [danger]
 * @property {boolean} [aside] Appear clear of the field in use, and leave the keyboard there.
 * @property {AbortSignal} [signal] Withdraws the question.
 */

const PHONE = "(max-width: 48rem), (pointer: coarse)";

/**
 * Resolves to true if the user chose the action. Focus starts on the first field, or on Cancel.
 * A question is about what is on the screen, so Back, Forward or a link withdraws it.
 * @param {Question} question @param {Node[]} content @returns {Promise<boolean>}
 */
export function ask({ title, action, danger, aside, signal }, content) {
  const cancel = () => dialog.close();
  const heading = element("h2", { id: randomKey() }, title);
  const className = danger ? "primary danger" : "primary";
  const agree = element("button", { className, value: "yes" }, action);
  const form = element("form", { method: "dialog", className: "stack" }, heading, ...content);
  form.append(element("div", { className: "row" }, button("Cancel", cancel), agree));
  const dialog = element("dialog", { open: !!aside }, form);
  dialog.setAttribute("aria-labelledby", heading.id);
  document.body.append(dialog);

  const closed = new AbortController();
  const whileOpen = { signal: closed.signal };
  addEventListener("popstate", cancel, whileOpen);
  signal?.addEventListener("abort", cancel, whileOpen);
  if (aside) {
    form.role = "alert";
    addEventListener("keydown", (press) => closeOnEscape(dialog, press), whileOpen);
    standAside(dialog, closed.signal);
  } else dialog.showModal();

  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      closed.abort();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** @param {HTMLDialogElement} dialog @param {KeyboardEvent} press */
function closeOnEscape(dialog, press) {
  const isForAnother = find(":modal") && !dialog.closest(":modal");
  if (press.key !== "Escape" || isForAnother) return;
  press.preventDefault(); // A dialog around this one stays open.
  dialog.close();
}

/**
 * Keeps a dialog and the field in use both in view, and gives that field the focus back.
 * @param {HTMLDialogElement} dialog @param {AbortSignal} signal Aborts when the dialog closes.
 */
function standAside(dialog, signal) {
  let field = /** @type {HTMLInputElement} */ (document.activeElement);
  const reveal = () => {
    if (field !== document.activeElement || !dialog.matches(".docked")) return;
    for (const part of [dialog, field]) part.scrollIntoView({ block: "nearest" });
  };
  const growth = new ResizeObserver(reveal);
  /** @param {any} focused */
  const follow = (focused) => {
    if (!focused.matches(":read-write") || dialog.contains(focused)) return;
    place(dialog, (field = focused), signal);
    growth.disconnect();
    growth.observe(dialog.parentElement ?? dialog);
    reveal();
  };
  follow(field);
  addEventListener("focusin", ({ target }) => follow(target), { signal });
  visualViewport?.addEventListener("resize", reveal, { signal });
  signal.onabort = () => {
    growth.disconnect();
    if (document.activeElement === document.body) field.focus();
  };
}

/**
 * The corner will not do where it covers the field, where a keyboard on the screen may cover it, or
 * where a modal dialog makes it inert. The dialog is then docked under the field's form.
 * @param {HTMLDialogElement} dialog @param {HTMLInputElement} field @param {AbortSignal} signal
 */
function place(dialog, field, signal) {
  const modal = field.closest(":modal");
  const docks = modal || dialog.matches(".docked") || matchMedia(PHONE).matches;
  if (!field.form || !(docks || covers(dialog, field))) return;
  if (field.form.nextSibling !== dialog) field.form.after(dialog);
  dialog.classList.add("docked");
  modal?.addEventListener("close", () => modal.contains(dialog) && undock(dialog), { signal });
}

/**
 * The writing is over, so the dialog takes the keyboard. Keys meant for it would otherwise act on
 * the page behind it.
 * @param {HTMLDialogElement} dialog
 */
function undock(dialog) {
  if (!dialog.open) return;
  dialog.classList.remove("docked");
  document.body.append(dialog);
  dialog.open = false; // Unlike close(), this does not answer the question.
  dialog.showModal();
}

/** For a dialog in the bottom right corner. @param {Element} dialog @param {Element} field */
function covers(dialog, field) {
  const [corner, box] = [dialog.getBoundingClientRect(), field.getBoundingClientRect()];
  return box.bottom > corner.top && box.right > corner.left;
}
