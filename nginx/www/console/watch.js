// Keeps a view up to date, and says so when it cannot.
//
// Every read of a view is a task that is repeated here. One of them, the pulse, is cheap and runs
// each second, so an outage shows within two. A failure stays on the screen until its task works
// again, and when the pulse comes back every task starts afresh.

import { needsToken, tokenRemedy, withGoodToken } from "../token.js";
import * as ui from "../ui.js";

/**
 * @typedef {object} Round One run of a task.
 * @property {AbortSignal} signal
 * @property {() => void} works For a task that goes on running: clears its failure.
 * @typedef {(round: Round) => Promise<unknown>} Task
 */

const SECOND_MS = 1000;
const SLOW_MS = 800;
const LONGEST_REST_MS = 30_000;
const QUIET_REST_MS = 3000;
const SLOW = new Error("The server is slow to answer.");

export class Watch {
  /** @type {Map<unknown, any>} By task. */
  #failures = new Map();
  /** @type {(() => void)[]} */
  #restarts = [];
  #message = "";
  /** @type {unknown} What the pulse last gave. */
  #news;
  /** How long the last pulse took, which is the network's part in any read. */
  #roundTripMs = 0;
  /** @type {Promise<void>[]} */
  #firstSuccesses = [];

  /** @param {AbortSignal} signal Fires on leaving the view. */
  constructor(signal) {
    this.signal = signal;
    ui.showStatus(ui.find("#status"), "connecting");
    ui.showNotice(ui.find("#problem"));
  }

  /** Resolves when every task has worked once, so that the view has its whole height. */
  loaded() {
    return Promise.all(this.#firstSuccesses);
  }

  /**
   * @param {Task} task Gives a text that differs whenever there is news.
   * @returns {() => void} Runs it again now.
   */
  pulse(task) {
    let wasDown = false;
    /** @param {Round} round */
    const timed = async (round) => {
      const started = Date.now();
      const timer = setTimeout(() => this.#report(SLOW, SLOW), SLOW_MS);
      try {
        this.#news = await task(round);
      } catch (error) {
        wasDown ||= !round.signal.aborted;
        throw error;
      } finally {
        clearTimeout(timer);
      }
      this.#roundTripMs = Date.now() - started;
      const isSlow = this.#roundTripMs >= SLOW_MS;
      if (wasDown || (this.#failures.has(SLOW) && !isSlow)) this.refresh();
      if (!isSlow) this.#report(SLOW);
      wasDown = false;
    };
    return this.#start(timed, () => SECOND_MS);
  }

  /** @param {Task} task @returns {() => void} Gives up its present round, and begins another. */
  repeat(task, everyMs = SECOND_MS) {
    const restart = this.#start(task, (tookMs) => Math.max(everyMs, this.restAfter(tookMs)));
    this.#restarts.push(restart);
    return restart;
  }

  /**
   * For a costly read. It runs when the pulse has news, and otherwise only now and then: a key can
   * expire or a lease be extended without a sign in the pulse.
   * @param {Task} task @returns {() => void} Runs it again now.
   */
  follow(task) {
    /** @type {{news?: unknown, dueAt: number}} */
    let last = { dueAt: 0 };
    this.#restarts.push(() => (last.dueAt = 0));
    const restart = this.repeat(async (round) => {
      const [news, started] = [this.#news, Date.now()];
      if (news === last.news && started < last.dueAt) return;
      last.dueAt = 0;
      await task(round);
      last = { news, dueAt: started + QUIET_REST_MS };
    });
    return () => {
      last.dueAt = 0;
      restart();
    };
  }

  /** A costly read rests for longer, to leave the server to its work. @param {number} tookMs */
  restAfter(tookMs) {
    return Math.min(5 * Math.max(0, tookMs - this.#roundTripMs), LONGEST_REST_MS);
  }

  /** Reads all but the pulse again. */
  refresh() {
    for (const restart of this.#restarts) restart();
  }

  /** @param {Task} task @param {(tookMs: number) => number} rest */
  #start(task, rest) {
    let round = new AbortController();
    let succeed = () => {};
    this.#firstSuccesses.push(new Promise((resolve) => (succeed = resolve)));
    const works = () => {
      this.#report(task);
      succeed();
    };
    // Later, so that the task finds its owner fully made.
    queueMicrotask(async () => {
      for (let first = true; !this.signal.aborted; first = false) {
        round = new AbortController();
        const signal = AbortSignal.any([this.signal, round.signal]);
        const isWanted = first || !document.hidden;
        const tookMs = isWanted ? await this.#run(task, { signal, works }) : undefined;
        await sleep(tookMs === undefined ? SECOND_MS : rest(tookMs), signal);
      }
    });
    return () => round.abort();
  }

  /** How long it took, if it worked. @param {Task} task @param {Round} round */
  async #run(task, { signal, works }) {
    /** @param {unknown} error */
    const fails = (error) => void (signal.aborted || this.#report(task, error));
    const attempt = async () => {
      const started = Date.now();
      await task({ signal, works });
      signal.throwIfAborted();
      works();
      return Date.now() - started;
    };
    return withGoodToken(attempt, { signal, onWait: fails }).catch(fails);
  }

  /** @param {unknown} task @param {any} [failure] Nothing if it works. */
  #report(task, failure) {
    if (this.signal.aborted) return;
    if (failure) this.#failures.set(task, failure);
    else this.#failures.delete(task);
    const failures = [...this.#failures.values()];
    const error = failures.find((one) => one !== SLOW) ?? failures[0];
    const trouble = needsToken(error) ? "stopped" : "reconnecting";
    ui.showStatus(ui.find("#status"), error ? trouble : "live");
    const message = error ? describe(error) : "";
    // Drawing the same again would take the focus from its button.
    if (message === this.#message) return;
    this.#message = message;
    ui.find("#problem").classList.toggle("outage", !error?.final);
    ui.showNotice(ui.find("#problem"), message, ...tokenRemedy(error, () => {}));
  }
}

/** @param {any} error */
function describe(error) {
  const cause = error === SLOW ? SLOW.message : ui.explain(error);
  return error.final ? cause : `${cause} What you see may be out of date; it will catch up.`;
}

/** @param {number} ms @param {AbortSignal} signal @returns {Promise<void>} */
const sleep = (ms, signal) =>
  new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", wake);
  });
