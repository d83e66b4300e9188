// A JSON value on the screen: a row with its beginning, which opens to the whole of it.

import * as ui from "../ui.js";

const PREVIEW_LENGTH = 400;

/** The value, indented, and a button that copies it. @param {unknown} value */
export function formatted(value) {
  const text = JSON.stringify(value, null, 2);
  const copy = ui.button("Copy", () => ui.copyText(text) && (copy.textContent = "Copied"));
  copy.onblur = () => (copy.textContent = "Copy");
  const whole = ui.element("pre", { tabIndex: 0 }, ui.jsonCode(text));
  return ui.element("div", { className: "formatted" }, whole, copy);
}

export class JsonRow {
  element = ui.fromTemplate("json-row");
  /** @type {HTMLDetailsElement} */
  details = ui.find("details", this.element);
  json = "";
  /** @type {unknown} */
  value;

  /** @param {string} group One row of it is open at a time. @param {(Node | string)[]} heading */
  constructor(group, ...heading) {
    this.details.name = group;
    ui.find("summary", this.element).prepend(...heading);
    this.details.ontoggle = () => {
      this.#drawWhole();
      // Only for a row that the user opened: one that the address opened has its own scroll.
      const chosen = this.details.open && this.details.contains(document.activeElement);
      if (chosen) this.details.scrollIntoView({ block: "nearest" });
    };
  }

  /** @param {unknown} value */
  update(value) {
    const json = JSON.stringify(value);
    if (json === this.json) return;
    [this.json, this.value] = [json, value];
    const preview = json.length > PREVIEW_LENGTH ? `${json.slice(0, PREVIEW_LENGTH)}…` : json;
    ui.find("summary code", this.element).replaceWith(ui.jsonCode(preview));
    this.#drawWhole();
  }

  #drawWhole() {
    this.details.querySelector(".formatted")?.remove();
    if (this.details.open) this.details.append(formatted(this.value));
  }
}
