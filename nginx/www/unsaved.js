// The browser's warning before a page is closed or reloaded, while that would lose something.

/**
 * Warns whenever `isUnsaved` says so, until the signal aborts.
 * @param {() => unknown} isUnsaved @param {AbortSignal} [signal]
 */
export function warnBeforeLeaving(isUnsaved, signal) {
  addEventListener("beforeunload", (leaving) => isUnsaved() && leaving.preventDefault(), {
    signal,
  });
}
