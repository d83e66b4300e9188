// A queue's settings, as a form. A field follows the server until it is edited, and only edited
// fields are saved, so two people can change different settings at once.

import * as ui from "../ui.js";
import { call } from "./api.js";
import { counted, number } from "./format.js";
import { setText } from "./rows.js";

const EVERY_MS = 3000;

/**
 * @param {HTMLDetailsElement} panel @param {import("./api.js").View} view
 * @param {import("./actions.js").Actions} actions
 */
export function prepareSettings(panel, { place, watch }, actions) {
  const form = ui.find("form", panel);
  panel.open = !!place.get("settings");
  panel.ontoggle = () => place.set({ settings: panel.open ? "open" : "" });
  watch.repeat(async ({ signal }) => {
    draw(panel, await call(`${actions.path}/settings`, { signal }));
  }, EVERY_MS);
  const { max, perMs } = form.elements;
  // A rate needs both of its numbers.
  form.oninput = () => void (max.required = perMs.required = !!(max.value || perMs.value));
  form.onsubmit = (/** @type {Event} */ submit) => {
    submit.preventDefault();
    actions.changeSettings(edits(form.elements), (settings) => {
      draw(panel, settings);
      form.reset();
    });
  };
}

/**
 * A field shows its default value only while nobody has edited it.
 * @param {HTMLElement} panel @param {any} settings
 */
function draw(panel, { rate, maxLeased, maxAttempts, keepBackoff }) {
  const fields = ui.find("form", panel).elements;
  const numbers = { max: rate?.max, perMs: rate?.perMs, maxLeased, maxAttempts };
  for (const [name, value] of Object.entries(numbers)) fields[name].defaultValue = value ?? "";
  fields.keepBackoff.defaultChecked = keepBackoff;
  ui.find("fieldset", panel).disabled = false;
  const summary = [
    rate && `${number(rate.max)} in ${number(rate.perMs / 1000)} s`,
    maxLeased && `${number(maxLeased)} leased at once`,
    maxAttempts && counted(maxAttempts, "attempt"),
    keepBackoff && "keeps backoff",
  ];
  setText(ui.find("summary .muted", panel), summary.filter(Boolean).join(" · ") || "defaults");
}

/** @param {Record<string, HTMLInputElement>} fields */
function edits({ max, perMs, maxLeased, maxAttempts, keepBackoff }) {
  /** @param {HTMLInputElement} field */
  const isEdited = (field) => field.value !== field.defaultValue;
  /** An empty field restores the default. @param {HTMLInputElement} field */
  const valueOf = (field) => (field.value ? field.valueAsNumber : null);
  const rate = max.value ? { max: valueOf(max), perMs: valueOf(perMs) } : null;
  return {
    ...([max, perMs].some(isEdited) && { rate }),
    ...(isEdited(maxLeased) && { maxLeased: valueOf(maxLeased) }),
    ...(isEdited(maxAttempts) && { maxAttempts: valueOf(maxAttempts) }),
    ...(keepBackoff.checked !== keepBackoff.defaultChecked && { keepBackoff: keepBackoff.checked }),
  };
}
