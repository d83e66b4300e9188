// Follows one poll URL: by held polls or a stream, through outages, and past losses.

import { complain, isRefusal, TidingsError } from "./errors.js";
import { decode, randomId } from "./json.js";
import { ownerOf, People } from "./people.js";
import { inPage, receive, requestOnce } from "./request.js";
import * as tabs from "./tabs.js";
import { TokenSource } from "./tokens.js";
import { backoff, onAbort, PATIENCE_MS, pause } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { BoardEvent, Status } from "./api.js" */
/** @import { Own, Own as Options } from "./tokens.js" */
/** @typedef {Own<api.FollowOptions>} FollowOptions */

const HOLD_MS = 25_000;

/** @type {any} How the browser came to this page. */
const arrival = inPage ? performance.getEntriesByType?.("navigation")[0] : undefined;

export class Follower {
  id = randomId();
  life = new AbortController();
  turn = new AbortController(); // Ends the request under way.
  nap = new AbortController(); // Ends the pause after it.
  #status = "";
  failures = 0;
  proven = false; // The connection has answered since the last doubt about it.
  #current = false; // The page has been up to date at some time.
  #holding = false; // It may keep a connection open.
  held = false; // The request under way may wait in the server.
  #parked = false; // The page is frozen, or in the back/forward cache.
  #stale = false; // Events were missed, and nothing has made up for them.
  #multiplexed;
  #streams;
  #keepsState;
  #stateSeq = 0; // The state that was last read has all changes before this.
  /** @type {People | undefined} */
  #people;

  /** @param {URL} url @param {FollowOptions} options @param {api.Handlers} handlers */
  constructor(url, options, handlers = options) {
    this.start = this.url = url;
    this.options = options;
    this.handlers = handlers;
    this.cursor = url.searchParams.get("from") ?? undefined;
    this.waitMs = Number(url.searchParams.get("waitMs") ?? HOLD_MS);
    this.topic = url.pathname.replace(/\w+$/, "") + url.searchParams.get("boards");
    this.#keepsState = url.pathname.endsWith("/state");
    const foreign = inPage && url.origin !== location.origin;
    this.#multiplexed = !inPage || (!foreign && /^h[23]/.test(arrival?.nextHopProtocol));
    // Each poll has a new URL, and so would need a preflight of its own.
    this.#streams = options.stream ?? (foreign && !!options.token);
  }

  async run() {
    await this.report("connecting");
    this.stopAt(this.options.signal);
    if (inPage && !this.life.signal.aborted) this.#watchPage();
    while (!this.life.signal.aborted) {
      const { signal } = (this.turn = new AbortController());
      this.nap = new AbortController();
      let wait = HOLD_MS;
      try {
        if (!this.#parked) wait = await this.read({ ...this.options, signal });
      } catch (error) {
        if (!signal.aborted) wait = await this.recover(error);
      }
      await pause(wait, this.nap.signal);
    }
  }

  /** @param {AbortSignal} [signal] */
  stopAt(signal) {
    const cancel = onAbort(signal, () => this.stop());
    onAbort(this.life.signal, cancel);
  }

  /** @param {Options} options @returns {Promise<number>} How long to wait. */
  async read(options) {
    this.#holding = this.#mayHold();
    this.held = this.#holding && this.proven;
    const url = new URL(this.url);
    if (this.held && this.#streams) return this.#stream(url, options);
    // A hold of 1 ms proves the connection at once, and earns no pleaseWait.
    url.searchParams.set("waitMs", `${this.held ? this.waitMs : +this.#holding}`);
    const soonest = this.held ? performance.now() + Math.min(this.waitMs, 1000) : 0;
    const reply = await requestOnce(url, options);
    if (!reply?.next) throw new TidingsError(200, undefined);
    await this.accept(reply, new URL(reply.next, url));
    if (reply.pleaseReload) return 0;
    this.proven = this.#current = true;
    this.failures = 0;
    await this.report("live");
    // A cache may answer a held poll at once, again and again.
    return Math.max(reply.pleaseWait ?? 0, reply.events?.length ? 0 : soonest - performance.now());
  }

  /** @param {any} reply @param {URL} next */
  async accept(reply, next) {
    if (reply.pleaseReload) return this.reload(reply, next);
    if (reply.state) {
      this.cursor = reply.cursor;
      await this.#takeState(reply);
    }
    await this.deliver(reply.events ?? []);
    this.moveTo(next);
    if (!reply.closed || reply.state) return;
    await this.call("onEnd");
    this.stop();
  }

  /** @param {{state: object, cursor: string}} reply */
  async #takeState({ state, cursor }) {
    this.#stateSeq = parseInt(cursor);
    if (this.handlers.onPresence) this.#people = new People(state);
    await this.call("onState", state, this.#stateSeq);
    await this.showPeople();
  }

  /** The cursor stays where it is, so that no message or notice is skipped. */
  async #readStateAgain() {
    const { signal } = this.life;
    const url = new URL(this.start);
    url.searchParams.set("_", randomId()); // A cache may have an older one.
    while (!signal.aborted) {
      try {
        await this.#takeState(await requestOnce(url, { ...this.options, signal }));
        return this.report("live");
      } catch (error) {
        await pause(await this.recover(error), signal);
      }
    }
  }

  /** Once for all the changes that came together. */
  async showPeople() {
    const people = this.#people?.takeNews();
    if (people) await this.call("onPresence", people);
  }

  /** @param {URL} url */
  moveTo(url) {
    this.url = url;
    if (!this.life.signal.aborted) this.cursor = url.searchParams.get("from") ?? this.cursor;
  }

  /**
   * Not EventSource, which hides heartbeats and statuses.
   * @param {URL} url @param {Options} options
   */
  async #stream(url, options) {
    url.pathname = url.pathname.replace(/events$/, "stream");
    for (const name of ["waitMs", "limit"]) url.searchParams.delete(name);
    this.proven = false;
    this.#streams = !!this.options.stream; // If nothing comes, a proxy may be buffering it.
    let [rest, lastId, needsPoll] = ["", "", false];
    /** @param {string} chunk */
    const onText = async (chunk) => {
      this.#streams = true;
      const messages = (rest + chunk).split("\n\n");
      rest = messages.pop() ?? "";
      for (const message of messages) {
        const { id, event, data } = fieldsOf(message);
        // A loss or an end. A poll from the same cursor says the same.
        if (event) {
          this.notice(decode(data).lost);
          return (needsPoll = true);
        }
        if (data) await this.deliver([decode(data, options.reviver)]);
        lastId = id || lastId;
      }
      return false;
    };
    // Writing many boards' cursors into a URL takes far longer than handling an event.
    const keepPlace = () => lastId && this.url.searchParams.set("from", lastId);
    await receive({ url, waitMs: HOLD_MS }, options, onText).finally(keepPlace);
    return needsPoll ? 0 : backoff(0);
  }

  /** Hears which of several boards have lost events. @type {(lost?: string[]) => void} */
  notice() {}

  /** @param {BoardEvent[]} events */
  async deliver(events) {
    for (const event of events) await this.handle(event);
    await this.showPeople();
    if (events.length && this.#holding && !this.#multiplexed) tabs.announce(this.topic);
  }

  /** @param {BoardEvent} event */
  async handle(event) {
    if (!this.life.signal.aborted) this.cursor = event.cursor;
    const { seq, by, data, erased, erases } = event;
    if (erases !== undefined) return this.call("onErase", erases, event);
    // An erased event may have been a change.
    const isInDoubt = this.#keepsState && erased && seq >= this.#stateSeq;
    if (isInDoubt || this.#people?.isOverfull) await this.#readStateAgain();
    if (erased) return;
    const { key, value } = data ?? {};
    // A member can append an event that looks like a change to another's key.
    const isKey = typeof key === "string";
    const isForged = by && key !== undefined && !(isKey && ownerOf(key) === by);
    const isChange = isKey && value !== undefined;
    const isIgnored = isForged || (isChange && seq < this.#stateSeq);
    if (isChange && !isIgnored) this.#people?.set(key, value);
    if (!(isIgnored && this.handlers.onState)) await this.call("onEvent", event);
  }

  /** @param {any} reply @param {URL} head */
  async reload({ reason, lost, pleaseWait }, head) {
    this.proven = false;
    await pause(pleaseWait, this.life.signal);
    if (this.life.signal.aborted) return;
    const { handlers } = this;
    if (this.#keepsState && handlers.onState) return this.moveTo(this.start);
    if (handlers.onReload) await handlers.onReload({ reason, lost });
    else if (!this.#people || handlers.onEvent) await this.reloadPage();
    if (this.#people) await this.#readStateAgain();
    this.moveTo(head);
  }

  complainOfLoss() {
    this.#stale = true;
    complain(new Error(`Missed events: ${this.topic}`));
  }

  /** A page that comes back from a reload out of date is cached: another would not help. */
  async reloadPage() {
    if (!inPage) return this.complainOfLoss();
    const again = arrival?.type === "reload";
    this.#stale = true;
    if (again && !this.#current) return;
    const { signal } = this.life;
    const running = !signal.aborted;
    if (again) await pause(PATIENCE_MS - performance.now());
    if (!(running && signal.aborted)) location.reload();
  }

  /** @param {any} error */
  async recover(error) {
    this.proven = false;
    const expired = error?.code === "token_expired";
    const renewable = expired && this.options.token instanceof TokenSource;
    if (!isRefusal(error) || renewable) await this.report("reconnecting", error);
    else {
      this.stop(error);
      if (expired && inPage && !this.options.token) await this.reloadPage();
    }
    return backoff(this.failures++, error);
  }

  #mayHold(evict = false) {
    if (!this.waitMs || this.#parked) return false;
    return this.#multiplexed || tabs.takeSlot(this.id, evict);
  }

  #watchPage() {
    /** @param {EventTarget} target @param {string} types @param {(event: any) => any} handler */
    const on = (target, types, handler) => {
      const { signal } = this.life;
      for (const type of types.split(" ")) target.addEventListener(type, handler, { signal });
    };
    on(window, "online offline", () => this.restart());
    on(window, "focus", () => this.#mayHold(true));
    on(document, "visibilitychange", () => document.hidden || this.#park(false));
    on(window, "pagehide pageshow", (e) => this.#park(e.type === "pagehide"));
    on(document, "freeze resume", (e) => this.#park(e.type === "freeze"));
    on(window, "storage", (event) => {
      if (tabs.changesSlots(event) && this.#mayHold() !== this.#holding) this.restart();
      if (tabs.isNewsOf(event, this.topic) && this.proven && !this.#holding) this.nap.abort();
    });
    // A clock that jumps means the machine slept, and its connections are probably dead.
    let tick = Date.now();
    const clock = setInterval(() => {
      if (Date.now() - tick > PATIENCE_MS) this.restart();
      tick = Date.now();
    }, 2000);
    onAbort(this.life.signal, () => clearInterval(clock));
    this.#mayHold(!document.hidden);
  }

  /** @param {boolean} parked */
  #park(parked) {
    this.#parked = parked;
    if (!parked) this.#mayHold(!document.hidden);
    else if (inPage) tabs.freeSlot(this.id);
    this.restart();
  }

  restart() {
    this.proven = false;
    this.turn.abort();
    this.nap.abort();
  }

  /** @param {Error} [error] */
  stop(error) {
    this.report("stopped", error);
    this.life.abort();
    this.#park(true);
  }

  /** @param {Status} status @param {Error} [error] */
  async report(status, error) {
    if (status === "live" && this.#stale) status = "stale";
    if (status === this.#status) return;
    this.#status = status;
    await this.call("onStatus", status, error);
  }

  /** @param {keyof (api.Handlers & api.WatchOptions)} name @param {any[]} args */
  async call(name, ...args) {
    try {
      if (!this.life.signal.aborted) await /** @type {any} */ (this.handlers)[name]?.(...args);
    } catch (error) {
      complain(error); // The caller's own fault must not repeat or hold up events.
    }
  }
}

/** @param {string} message Of a stream. */
function fieldsOf(message) {
  /** @type {Record<string, string>} */
  const fields = {};
  for (const line of message.split("\n")) {
    const colon = line.indexOf(":");
    fields[line.slice(0, colon)] = line.slice(colon + 1).trim();
  }
  return fields;
}
