// The messages that were typed into the page at /, sent in order and shown until they are stored.

import { appendPatiently } from "./saving.js";
import { tokenRemedy } from "./token.js";
import { button, element, explain, showNotice } from "./ui.js";

export class Outbox {
  #last = Promise.resolve();

  /** @param {URL} url @param {HTMLElement} list @param {HTMLElement} notice */
  constructor(url, list, notice) {
    this.url = url;
    this.list = list;
    this.notice = notice;
  }

  /** @param {string} message */
  add(message) {
    const text = element("span", { className: "typed", dir: "auto" }, message);
    const state = element("small", {}, "Waiting");
    const row = this.list.appendChild(element("li", {}, text, state));
    this.#last = this.#last.then(async () => {
      try {
        await appendPatiently(this.url, { message }, (refusal) => this.#showRefusal(refusal));
        row.remove();
      } catch (error) {
        const retry = () => (row.remove(), this.add(message));
        row.className = "refused";
        state.textContent = `Not sent. ${explain(error)}`;
        row.append(
          button("Try again", retry),
          button("Dismiss", () => row.remove(), "quiet"),
        );
      }
    });
  }

  /** @param {any} [refusal] */
  #showRefusal(refusal) {
    const message = refusal && `Not sent yet. ${explain(refusal)}`;
    showNotice(this.notice, message, ...tokenRemedy(refusal, () => {}));
  }
}
