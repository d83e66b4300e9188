// A board's state as this window sees it: what the server has said, under our changes on their way.
//
// A change that would overwrite someone's work, or that the server refuses, is stuck until the user
// decides. Later changes to its card wait behind it, and those to other cards pass.

import { WriteQueue } from "../saving.js";
import { boardUrl } from "../ui.js";

/**
 * @typedef {import("./changes.js").Change} Change
 * @typedef {{key: string, value: any}} Entry
 */

const LONGEST_PAUSE_MS = 2000;

/** @extends {WriteQueue<Change>} */
export class Store extends WriteQueue {
  /** @type {Map<string, any>} */
  #confirmed = new Map();
  /** @type {{batch: Entry[], nextSeq: number}[]} Stored, but their events have not come yet. */
  #saved = [];
  #nextSeq = 0;
  loaded = false;

  /** @param {string} board @param {() => void} onChange */
  constructor(board, onChange) {
    super(boardUrl(board, "/state"), onChange);
    this.board = board;
  }

  /**
   * @param {import("../tidings.js").Connection} live
   * @param {(status: import("../tidings.js").Status, error?: Error) => void} onStatus
   */
  follow(live, onStatus) {
    live.subscribe(this.board, {
      onState: (state, nextSeq) => this.#replace(state, nextSeq),
      onEvent: (event) => this.#apply(event),
      onStatus,
    });
  }

  /** The state with these changes on top. */
  values(changes = this.waiting.filter((change) => !change.isStuck)) {
    const values = new Map(this.#confirmed);
    for (const { key, value } of this.#saved.flatMap(({ batch }) => batch)) put(values, key, value);
    for (const [key, edit] of changes.flatMap((change) => change.edits)) {
      put(values, key, edit(values.get(key)));
    }
    return values;
  }

  /** The changes that need no more than a connection and a good token. */
  ready() {
    const stuck = new Set(this.waiting.filter((one) => one.isStuck).map(({ card }) => card.key));
    return this.waiting.filter(({ card }) => !stuck.has(card.key));
  }

  /** The changes to a card that would not be there without this one. @param {Change} change */
  dependents(change) {
    const makesCard = ["Add", "Restore"].includes(change.verb) && !change.hasClash;
    return makesCard ? this.#after(change) : [];
  }

  /** @param {Change} change */
  discard(change) {
    for (const dependent of this.dependents(change)) super.discard(dependent);
    // The next change was made on top of this one, and now meets what this one would have met.
    const heir = this.#after(change).find(({ guard }) => guard);
    heir?.guard?.seen.push(...(change.guard?.seen ?? []));
    super.discard(change);
  }

  /**
   * Lets a change overwrite the value that the user was shown, and no other.
   * @param {Change} change @param {any} shown
   */
  insist(change, shown) {
    if (change.guard) change.guard.seen = [shown];
    this.resume();
  }

  /** @protected */
  next() {
    for (const change of this.waiting.filter((one) => this.#isOutdated(one))) this.discard(change);
    return this.ready()[0];
  }

  /**
   * Each key is written only if it still has the value that the edit started from. Otherwise the
   * edit is made again on the server's value, so a move never undoes another window's new title.
   * @protected @param {Change} change
   */
  async send(change) {
    const own = change.card.key;
    const olds = this.values([]);
    if (change.theirs) put(olds, own, change.theirs.value); // It may be ahead of the events.
    change.theirs = undefined;
    for (let conflicts = 0; !change.clashesWith(olds.get(own)); conflicts++) {
      try {
        return await this.#write(change, olds);
      } catch (/** @type {any} */ error) {
        if (error.code !== "changed") throw error;
        await pauseAtRandom(Math.min(conflicts * 20, LONGEST_PAUSE_MS));
        // The answer leaves out a large value, which then has to come as an event.
        const { key, value = this.#confirmed.get(key) } = error.problem;
        put(olds, key, value);
      }
    }
    change.theirs = { value: olds.get(own) };
  }

  /** @param {Change} change @param {Map<string, any>} olds */
  async #write(change, olds) {
    const batch = change.edits
      .map(([key, edit]) => {
        const old = olds.get(key);
        return { key, value: edit(old) ?? null, ifValue: old ?? null };
      })
      .filter(({ value, ifValue }) => value !== ifValue);
    if (batch.length) {
      const { nextSeq } = await this.append(change, batch);
      if (nextSeq > this.#nextSeq) this.#saved.push({ batch, nextSeq });
    }
    change.isSaved = true;
    change.replaced = olds.get(change.card.key);
    this.remove(change);
  }

  /**
   * Nobody is asked about a title that they have replaced, or a deletion that they have undone.
   * @param {Change} change
   */
  #isOutdated(change) {
    const part = change.guard?.part;
    return change.hasClash && this.#after(change).some(({ guard }) => guard?.part === part);
  }

  /** The later changes to the same card. @param {Change} change */
  #after(change) {
    const same = this.waiting.filter(({ card }) => card.key === change.card.key);
    return same.includes(change) ? same.slice(same.indexOf(change) + 1) : [];
  }

  /** @param {Record<string, any>} state @param {number} nextSeq */
  #replace(state, nextSeq) {
    this.#confirmed = new Map(Object.entries(state));
    this.#nextSeq = nextSeq;
    this.loaded = true;
    this.#saved = []; // Numbers may have started again, so no saved change can wait for its own.
    this.#review(this.waiting);
  }

  /** @param {import("../tidings.js").BoardEvent} event */
  #apply({ seq, data }) {
    const key = typeof data?.key === "string" && "value" in data ? data.key : undefined;
    if (key !== undefined) put(this.#confirmed, key, data.value);
    this.#nextSeq = seq + 1;
    this.#saved = this.#saved.filter(({ nextSeq }) => nextSeq > this.#nextSeq);
    this.#review(this.waiting.filter(({ card }) => card.key === key));
  }

  /** Brings these changes' clashes up to date, which may end them. @param {Change[]} changes */
  #review(changes) {
    for (const { theirs, card } of changes) {
      if (theirs) theirs.value = this.#confirmed.get(card.key);
    }
    this.resume();
  }
}

/** @param {Map<string, any>} values @param {string} key @param {any} value */
function put(values, key, value) {
  if (value === null || value === undefined) values.delete(key);
  else values.set(key, value);
}

/** So that two windows do not collide again. @param {number} longestMs */
const pauseAtRandom = (longestMs) =>
  new Promise((resolve) => setTimeout(resolve, longestMs * Math.random()));
