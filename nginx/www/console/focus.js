// Keeps the keyboard's place when what has the focus is removed, hidden or disabled.

// Only what changes nothing when Enter or Space follows. A field would bring up a phone's keyboard.
const HEIRS = 'a[href], summary, [tabindex="0"], [aria-pressed="true"], .link, .repeatable, .quiet';

/** @param {Element} element */
const isUsable = (element) => element.checkVisibility() && !element.matches(":disabled");

/**
 * What surrounds the focus, noted while that is still in the page.
 * @typedef {{focused: Element, ancestors: Element[], later: Set<Element>}} Spot
 */

/** @param {HTMLElement} root */
export function keepFocusWithin(root) {
  /** @type {Spot | undefined} */
  let spot;
  addEventListener("pointerdown", () => (spot = undefined));
  root.addEventListener("focusin", ({ target }) => {
    spot = spotOf(/** @type {Element} */ (target), root);
  });
  const recover = () => {
    const isDropped = [document.body, spot?.focused].includes(document.activeElement ?? undefined);
    if (spot && isDropped && !isUsable(spot.focused)) heirOf(spot)?.focus({ preventScroll: true });
  };
  const changes = {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "disabled", "open"],
  };
  new MutationObserver(recover).observe(document.body, changes);
}

/** @param {Element} focused @param {Element} root @returns {Spot} */
function spotOf(focused, root) {
  const ancestors = [];
  for (let at = focused.parentElement; at && root.contains(at); at = at.parentElement) {
    ancestors.push(at);
  }
  /** @param {Element} other */
  const isLater = (other) =>
    focused.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  return { focused, ancestors, later: new Set([...root.querySelectorAll(HEIRS)].filter(isLater)) };
}

/** In the nearest part that has one: the next control, or else the last. @param {Spot} spot */
function heirOf({ ancestors, later }) {
  for (const ancestor of ancestors) {
    const usable = [...ancestor.querySelectorAll(HEIRS)].filter(isUsable);
    const heir = usable.find((control) => later.has(control)) ?? usable.at(-1);
    if (heir) return /** @type {HTMLElement} */ (heir);
  }
}
