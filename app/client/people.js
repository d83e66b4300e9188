// Who is on a board: a copy of the keys of its state that have the form SUB/ANYTHING.

const MAX_KEYS = 10_000; // In a state.

export class People {
  /** @type {Map<string, unknown>} */
  #values = new Map();
  #isNews = true;

  /** @param {object} state */
  constructor(state) {
    for (const [key, value] of Object.entries(state)) this.set(key, value);
  }

  /** Events that only look like changes of a member's own keys never expire, and could pile up. */
  get isOverfull() {
    return this.#values.size > MAX_KEYS;
  }

  /** @param {string} key @param {unknown} value */
  set(key, value) {
    if (key.indexOf("/") < 1) return;
    if (value === null) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#isNews = true;
  }

  /** Each sub's values, unless nothing has changed since the last call. */
  takeNews() {
    if (!this.#isNews) return undefined;
    this.#isNews = false;
    /** @type {Map<string, unknown[]>} */
    const people = new Map();
    for (const [key, value] of this.#values) {
      const sub = ownerOf(key);
      if (!people.get(sub)?.push(value)) people.set(sub, [value]);
    }
    return people;
  }
}

/** A member's `sub` has no slash. @param {string} key */
export const ownerOf = (key) => key.split("/")[0];
