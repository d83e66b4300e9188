// A board's state as this window sees it: what the server has said, under our changes on their way.

import { appendPatiently } from "../saving.js";
import { boardUrl } from "../ui.js";

/**
 * An edit makes a key's new value from its old one. It runs when the change is sent, so that it
 * keeps what other windows did to the value's other fields until then.
 * @typedef {[key: string, edit: (old: any) => any]} Edit
 *
 * @typedef {object} Change
 * @property {Edit[]} edits Once it is saved, these give just the values that were stored.
 * @property {Promise<void>} [sent] Rejects if the change is refused, which undoes it.
 * @property {number} [nextSeq] Set once the server has it.
 * @property {Map<string, any>} [replaced] The values that it overwrote.
 */

const LONGEST_PAUSE_MS = 2000;

export class Store {
  /** @type {Map<string, any>} */
  #confirmed = new Map();
  /** @type {Change[]} */
  #changes = [];
  #nextSeq = 0;
  #outbox = Promise.resolve();
  loaded = false;
  /** @type {any} The error for which the changes wait, if they lack a good token. */
  refusal;

  /** @param {string} board @param {() => void} onChange */
  constructor(board, onChange) {
    this.board = board;
    this.onChange = onChange;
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
  values(changes = this.#changes) {
    const values = new Map(this.#confirmed);
    for (const [key, edit] of changes.flatMap((change) => change.edits)) {
      put(values, key, edit(values.get(key)));
    }
    return values;
  }

  unsaved() {
    return this.#changes.filter((change) => change.nextSeq === undefined);
  }

  unsavedKeys() {
    return new Set(this.unsaved().flatMap((change) => change.edits.map(([key]) => key)));
  }

  /** Shows a change at once and sends it in its turn. @param {Edit[]} edits */
  change(edits) {
    /** @type {Change} */
    const change = { edits };
    this.#changes.push(change);
    this.onChange();
    change.sent = this.#outbox.then(() => this.#send(change));
    this.#outbox = change.sent.catch(() => {});
    return change;
  }

  /**
   * Each key is written only if it still has the value that the edit started from. Otherwise the
   * edit is made again on the server's value, so a move never undoes another window's new title.
   * @param {Change} change
   */
  async #send(change) {
    const olds = this.values(this.#changes.slice(0, this.#changes.indexOf(change)));
    try {
      for (let conflicts = 0; change.nextSeq === undefined; conflicts++) {
        await this.#write(change, olds).catch(async (error) => {
          if (error.code !== "changed") throw error;
          await pauseAtRandom(Math.min(conflicts * 20, LONGEST_PAUSE_MS));
          // The answer leaves out a large value, which then has to come as an event.
          const { key, value = this.#confirmed.get(key) } = error.problem;
          put(olds, key, value);
        });
      }
    } finally {
      change.nextSeq ??= 0;
      this.#settle(this.#nextSeq);
    }
  }

  /** @param {Change} change @param {Map<string, any>} olds */
  async #write(change, olds) {
    const batch = change.edits
      .map(([key, edit]) => {
        const old = olds.get(key);
        return { key, value: edit(old) ?? null, ifValue: old ?? null };
      })
      .filter(({ value, ifValue }) => value !== ifValue);
    if (!batch.length) {
      change.nextSeq = 0;
      return;
    }
    const reply = await appendPatiently(boardUrl(this.board, "/state"), batch, (refusal) => {
      this.refusal = refusal;
      this.onChange();
    });
    change.nextSeq = reply.nextSeq;
    change.edits = batch.map(({ key, value }) => [key, () => value]);
    change.replaced = new Map(batch.map(({ key, ifValue }) => [key, ifValue]));
  }

  /** @param {Record<string, any>} state @param {number} nextSeq */
  #replace(state, nextSeq) {
    this.#confirmed = new Map(Object.entries(state));
    this.#nextSeq = nextSeq;
    this.loaded = true;
    // Numbers may have started again, so no saved change can wait for its own.
    this.#settle(Infinity);
  }

  /** @param {import("../tidings.js").BoardEvent} event */
  #apply({ seq, data }) {
    if (typeof data?.key === "string" && "value" in data)
      put(this.#confirmed, data.key, data.value);
    this.#nextSeq = seq + 1;
    this.#settle(this.#nextSeq);
  }

  /** Forgets the changes that the server's state has caught up with. @param {number} nextSeq */
  #settle(nextSeq) {
    this.#changes = this.#changes.filter(
      (change) => change.nextSeq === undefined || change.nextSeq > nextSeq,
    );
    this.onChange();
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
