// What one attempt at a job logs. Its events wait in parts, which grow until they are sent.
//
// A worker's jobs share requests, but each has only one part under way. So nothing is stored after
// a part that was refused, and a job that logs much takes turns with the others.

import { backlogFull, Call, MAX_OBJECTS } from "./batching.js";
import { clientError, TidingsError } from "./errors.js";

/** @import { Options, Writer } from "./batching.js" */

const PART_LENGTH = 64 * 1024; // An event that is too large is thus refused alone.
const MAX_PARTS = 500; // That wait for one job. The writer bounds those of all jobs.
const MAX_LINES = 4; // Requests in flight, once there is a backlog.
const EVENT_OVERHEAD = 32; // About the bytes that a waiting event takes beside its text.

class Part extends Call {
  /** @type {string[]} */
  events = [];
  isSent = false;

  /** @param {string} url @param {string} lease @param {Options} options */
  constructor(url, lease, options) {
    super("POST", url, undefined, options);
    this.lease = JSON.stringify(lease);
  }

  read() {
    return this.events;
  }

  /** @param {Part[]} parts */
  bodyOf(parts) {
    for (const part of parts) part.isSent = true;
    const logs = parts.map(({ lease, events }) => `{"lease":${lease},"events":[${events}]}`);
    return `{"logs":[${logs}]}`;
  }

  /** @param {any} reply @param {Part[]} parts */
  settle({ results }, parts) {
    parts.forEach((part, at) => {
      const result = results[at];
      if (result.code) part.reject(new TidingsError(result.status, result));
      else part.resolve(undefined);
    });
  }
}

export class JobLog {
  /** @type {Part[]} */
  #parts = [];
  #life = new AbortController();
  #sending = Promise.resolve();
  /** @type {unknown} Why it takes no more events. */
  #refusal;
  #writer;
  #newPart;
  #onFailure;

  /**
   * @param {Writer} writer @param {string} url @param {string} lease @param {Options} options
   * @param {(error: unknown) => unknown} onFailure `end` waits for it.
   */
  constructor(writer, url, lease, { token, fetch }, onFailure) {
    this.#writer = writer;
    this.#newPart = () => new Part(url, lease, { token, fetch, signal: this.#life.signal });
    this.#onFailure = onFailure;
  }

  /** @param {string[]} events */
  write(events) {
    if (this.#refusal) throw this.#refusal;
    try {
      for (const event of events) this.#add(event);
    } catch (error) {
      throw (this.#refusal = error);
    }
    return this.#parts.at(-1)?.result;
  }

  /** Takes no more events, and waits until those so far are stored or refused. */
  end() {
    this.#refusal ??= clientError("job_ended", "The job has ended");
    return this.#sending;
  }

  /** Gives up the events that wait. @param {unknown} error */
  abort(error) {
    this.#refusal ??= error;
    this.#life.abort(error);
  }

  /** @param {string} event */
  #add(event) {
    const [parts, size] = [this.#parts, event.length + EVENT_OVERHEAD];
    const isIdle = !parts.length;
    if (parts.length === MAX_PARTS) throw backlogFull();
    this.#writer.reserve(size);
    let part = parts.at(-1);
    if (!part || part.isSent || part.length + size > PART_LENGTH || part.count === MAX_OBJECTS) {
      parts.push((part = this.#newPart()));
    }
    part.count = part.events.push(event);
    part.length += size;
    if (isIdle) this.#sending = this.#send();
  }

  async #send() {
    /** @param {unknown} error */
    const fail = (error) => (this.abort(error), this.#onFailure(error));
    for (let part; (part = this.#parts[0]); this.#parts.shift()) {
      // One request at a time is cheapest, but carries only 1,000 events for each round trip.
      const lines = Math.min(this.#writer.backlog / PART_LENGTH, MAX_LINES);
      await this.#writer.send(`${Math.floor(Math.random() * lines)}`, part).catch(fail);
      this.#writer.backlog -= part.length;
    }
  }
}

/** Throws unless it is an object. @param {unknown} event */
export function eventText(event) {
  const json = JSON.stringify(event);
  if (json?.[0] === "{") return json;
  throw new TypeError("log() takes objects");
}
