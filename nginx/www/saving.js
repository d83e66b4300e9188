// How the pages write what a person made: in order, through an outage or a bad token however long,
// until it is saved or the person discards it.

import { append } from "./tidings.js";
import { withGoodToken } from "./token.js";
import { keepDigits, randomKey } from "./ui.js";
import { warnBeforeLeaving } from "./unsaved.js";

const PAUSE_MS = 1000;

/** One thing to be saved. */
export class Write {
  #discarded = new AbortController();
  /** How many of its requests went out and got no refusal. */
  #doubts = 0;
  /** For its own body, so that Try again cannot store that twice. */
  #key = randomKey();
  signal = this.#discarded.signal;
  /** @type {any} Why the server refused the write itself. It then waits for the user. */
  error;

  /**
   * @param {string} name What it does, such as `Add “Milk”`.
   * @param {any} [body] Left out for a queue that works it out when the write's turn comes.
   */
  constructor(name, body) {
    this.name = name;
    this.body = body;
  }

  get mayBeStored() {
    return this.#doubts > 0;
  }

  abort() {
    this.#discarded.abort();
  }

  /**
   * Rejects only if the server refuses the body itself, or the write is discarded.
   * @param {URL} url @param {object} body
   * @param {(refusal?: any) => void} onRefusal Gets the error while a token is awaited, or none.
   */
  async append(url, body, onRefusal) {
    const { signal } = this;
    const idempotencyKey = body === this.body ? this.#key : randomKey();
    const options = { idempotencyKey, reviver: keepDigits, fetch: this.#fetch };
    /** @param {string} token */
    const send = (token) => {
      onRefusal();
      return append(url, body, { ...options, token, signal });
    };
    for (;;) {
      try {
        return await withGoodToken(send, { onWait: onRefusal, signal });
      } catch (/** @type {any} */ error) {
        // Had an earlier request been stored, its answer would have been replayed.
        if (error.code === "changed") this.#doubts = 0;
        if (error.final || signal.aborted) throw error;
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
    }
  }

  /** @type {typeof fetch} */
  #fetch = async (url, request) => {
    const wasOffline = !navigator.onLine;
    this.#doubts++;
    const reply = await fetch(url, request).catch((error) => {
      if (wasOffline && !navigator.onLine) this.#doubts--;
      throw error;
    });
    if (reply.status >= 400 && reply.status < 500) this.#doubts--;
    return reply;
  };
}

/**
 * Sends writes one at a time. While it has any, leaving the page gets a warning.
 * @template {Write} Item
 */
export class WriteQueue {
  /** @type {Item[]} */
  waiting = [];
  /** @type {Item[]} Discarded, but perhaps too late. They stay until the user has read that. */
  doubtful = [];
  /** @type {any} The error for which the writes wait, if they lack a good token. */
  refusal;
  #isSending = false;

  /** @param {URL} url @param {() => void} onChange */
  constructor(url, onChange) {
    this.url = url;
    this.onChange = onChange;
    warnBeforeLeaving(() => this.waiting.length);
  }

  /** @param {Item} write */
  add(write) {
    this.waiting.push(write);
    this.resume();
  }

  /** No request is made for it from now on. @param {Item} write */
  discard(write) {
    if (!this.waiting.includes(write)) return;
    if (write.mayBeStored) this.doubtful.push(write);
    write.abort();
    this.remove(write);
  }

  /** @param {Item} write */
  retry(write) {
    write.error = undefined;
    this.resume();
  }

  /** @param {Item} write One of `doubtful`. */
  dismiss(write) {
    this.doubtful = this.doubtful.filter((other) => other !== write);
    this.onChange();
  }

  /** @protected @param {Item} write */
  remove(write) {
    this.waiting = this.waiting.filter((other) => other !== write);
    this.resume();
  }

  /** The write whose turn it is. @protected */
  next() {
    return this.waiting.find((write) => !write.error);
  }

  /** Saves a write, and removes it. @protected @param {Item} write */
  async send(write) {
    await this.append(write, write.body);
    this.remove(write);
  }

  /** @protected @param {Item} write @param {object} body */
  append(write, body) {
    return write.append(this.url, body, (refusal) => {
      this.refusal = refusal;
      this.onChange();
    });
  }

  /** Sends whatever can be sent. @protected */
  async resume() {
    this.onChange();
    if (this.#isSending) return;
    this.#isSending = true;
    await undefined; // The caller may have more to discard.
    for (let write; (write = this.next()); this.onChange()) {
      try {
        await this.send(write);
      } catch (error) {
        write.error = error;
      }
      this.refusal = undefined;
    }
    this.#isSending = false;
  }
}
