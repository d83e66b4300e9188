// One item of a queue, as a row that opens.
//
// The row's first line follows the queue. What it opens to stays as it was when it was opened, and
// its buttons act on that, so nobody deletes a value that they have not seen.

import * as ui from "../ui.js";
import { duration } from "./format.js";
import { formatted } from "./json.js";
import { Rows, setText } from "./rows.js";

/** @type {Record<string, string>} */
const LABELS = { valueBase64: "Value, in base64", keyBase64: "Key, in base64" };
const UNLISTED_FIELDS = ["key", "state", "tag"];

/** A key that is not UTF-8 comes in base64. @param {any} item @returns {Record<string, string>} */
export const keyOf = ({ key, keyBase64 }) => (keyBase64 ? { keyBase64 } : key ? { key } : {});

/** Empty if it has no key. @param {any} item */
export const idOf = (item) => String(new URLSearchParams(keyOf(item)));

/** @param {any} item @returns {string} */
export const keyLabel = (item) => item.key ?? new TextDecoder().decode(keyBytes(item));

/** @param {any} item */
function keyBytes({ keyBase64 }) {
  const standard = keyBase64.replaceAll("-", "+").replaceAll("_", "/");
  return Uint8Array.from(atob(standard), (byte) => byte.charCodeAt(0));
}

/** Such as: held by “mailer-2” for 40 s. @param {any} item */
export const describeLease = ({ holder, leasedForMs }) =>
  `held${holder ? ` by ${ui.quote(holder)}` : ""}` +
  (leasedForMs === undefined ? "" : ` for ${duration(leasedForMs)}`);

export class ItemRow {
  element = ui.fromTemplate("item");
  /** @type {HTMLDetailsElement} */
  details = ui.find("details", this.element);
  fields = new Rows(ui.find("dl", this.element), fieldRow);
  /** @type {any} */
  latest;
  /** @type {any} What the open row shows. */
  seen;
  /** A change that was made from here is no surprise, so the next reading is shown as it is. */
  expectsChange = false;

  /** @param {import("./actions.js").Actions} actions @param {(key: string) => void} showOutput */
  constructor(actions, showOutput) {
    /** @param {string} selector */
    this.find = (selector) => ui.find(selector, this.element);
    const close = () => (this.details.open = false);
    const expectChange = () => (this.expectsChange = true);
    this.find(".delete").onclick = () => actions.deleteItem(this.seen, close);
    this.find(".redrive").onclick = () => actions.redriveItem(this.seen, expectChange);
    this.find(".release").onclick = () => actions.releaseItem(this.seen, expectChange);
    this.find(".output").onclick = () => showOutput(this.latest.key);
    this.find(".catch-up").onclick = this.details.ontoggle = () => this.catchUp();
  }

  key() {
    return keyOf(this.latest);
  }

  catchUp() {
    this.seen = this.latest;
    this.update(this.latest);
  }

  /** @param {any} item */
  update(item) {
    const { state, error } = (this.latest = item);
    setText(this.find(".key"), keyLabel(item));
    setText(this.find(".status"), state);
    this.find(".status").className = `status ${state}`;
    setText(this.find(".error"), error);
    setText(this.find(".holder"), state === "leased" ? describeLease(item) : "");

    const isSame = item.tag === this.seen?.tag && state === this.seen?.state;
    if (isSame || !this.seen || this.expectsChange || !this.details.open) this.seen = item;
    this.expectsChange = false;
    if (this.details.open) this.drawDetails();
  }

  drawDetails() {
    const { seen, latest } = this;
    const isGone = latest.state === "gone";
    this.fields.draw(Object.entries(seen).filter(([field]) => !UNLISTED_FIELDS.includes(field)));
    this.find(".changed").hidden = seen === latest || isGone;
    this.find(".left").hidden = !isGone;
    this.find(".output").hidden = !latest.key;
    this.find(".redrive").hidden = seen.state !== "dead";
    this.find(".release").hidden = seen.state !== "leased";
    this.find(".delete").hidden = seen.state === "gone";
  }
}

/** @param {string} field @returns {import("./rows.js").Row} */
function fieldRow(field) {
  const definition = ui.element("dd", { className: "typed" });
  let drawn = "";
  return {
    element: ui.element("div", {}, ui.element("dt", {}, fieldLabel(field)), definition),
    update(value) {
      const text = fieldText(field, value);
      if (text !== drawn) definition.replaceChildren(field === "value" ? formatted(value) : text);
      drawn = text;
    },
  };
}

/** "readyInMs" is "Ready in". @param {string} field */
function fieldLabel(field) {
  const words = field.replace(/Ms$/, "").replace(/[A-Z]/g, (first) => ` ${first.toLowerCase()}`);
  return LABELS[field] ?? words[0].toUpperCase() + words.slice(1);
}

/** @param {string} field @param {any} value */
function fieldText(field, value) {
  if (field.endsWith("Ms")) return duration(value);
  return typeof value === "string" && field !== "value" ? value : JSON.stringify(value);
}
