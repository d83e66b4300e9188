// A question with two answers.

import { button, element, randomKey } from "./ui.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} action The label of the button that agrees.
 * @property {boolean} [danger]
 * @property {boolean} [aside] Appear in a corner, and leave the keyboard where it is.
 * @property {AbortSignal} [signal] Withdraws the question.
 */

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
    addEventListener("keydown", (press) => isEscape(press) && cancel(), whileOpen);
  } else dialog.showModal();

  return new Promise((resolve) => {
    dialog.onclose = () => {
      closed.abort();
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** An Escape that is meant for no other dialog. @param {KeyboardEvent} press */
const isEscape = (press) => press.key === "Escape" && !document.querySelector(":modal");
