// The fields in which a person types a title or a message.

import { warnBeforeLeaving } from "./unsaved.js";

/** Whether a field has more than spaces. If not, it says so. @param {HTMLInputElement} field */
export function hasText(field) {
  if (field.value.trim()) return true;
  field.setCustomValidity("Type some text. Spaces alone are not enough.");
  field.reportValidity();
  field.oninput = field.onblur = () => field.setCustomValidity("");
  return false;
}

/** Enter often moves the focus to a field. Held a little long, it would send what is there. */
export function ignoreHeldEnter() {
  /** @param {KeyboardEvent} press */
  const ignore = (press) => {
    if (press.key !== "Enter" || !press.repeat) return;
    press.preventDefault();
    press.stopPropagation();
  };
  addEventListener("keydown", ignore, { capture: true });
}

/**
 * For a form of one field, which is emptied when its text is taken. Until then, leaving the page
 * gets a warning.
 * @param {HTMLInputElement} field @param {(text: string) => void} take
 */
export function onText(field, take) {
  warnBeforeLeaving(() => field.value.trim());
  field.form?.addEventListener("submit", (submit) => {
    submit.preventDefault();
    if (!hasText(field)) return;
    take(field.value);
    field.value = "";
  });
}
