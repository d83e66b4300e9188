// The client of Tidings. It is one file, so that a copy works alone.

/** @import * as api from "./client/api.js" */
/**
 * @typedef {api.BoardEvent} BoardEvent
 * @typedef {api.Status} Status
 * @typedef {api.Options} Options
 * @typedef {api.RequestOptions} RequestOptions
 * @typedef {api.FollowOptions} FollowOptions
 */

const HOLD_MS = 25_000;
const PATIENCE_MS = 10_000;
const APPEND_MS = 300_000; // Half as long as the server remembers an idempotency key.
const UPLOAD_BYTES_PER_MS = 20; // On a slow link.
const SLOTS = 3; // Of the six connections that HTTP/1.1 gives all tabs of a site.
const [MAX_BOARDS, MAX_QUERY] = [64, 7000]; // In one request.
const MAX_BACKLOG = 2000; // Events that wait for one subscription's handler.
const [HOLDERS, NEWS] = ["tidings:holders", "tidings:news"];

const inPage = typeof document === "object";
const [arrival] = /** @type {any[]} */ (performance.getEntriesByType("navigation"));
/** @type {WeakMap<Function, Promise<string>>} */
const tokens = new WeakMap();

/** It is `final` if asking again is no use, which a proxy's answer seldom shows. */
export class TidingsError extends Error {
  /** @param {number} status @param {any} problem */
  constructor(status, problem) {
    super(problem?.detail ?? `Unexpected answer (HTTP ${status})`);
    this.name = "TidingsError";
    this.status = status;
    this.code = problem?.code;
    this.problem = problem;
    const passing = [408, 429, 502, 503, 504].includes(status) || isEarly(this);
    this.final = status === 413 || (!!this.code && !passing);
  }
}

/** @type {typeof api.connect} */
export function connect({ url = "/", signal, ...defaults } = {}) {
  const base = absolute(`${url}`.replace(/\/?$/, "/"));
  /** @param {string} kind @param {string} name @param {string} route */
  const at = (kind, name, route) => new URL(`${kind}/${encodeURIComponent(name)}/${route}`, base);
  /** @type {(url: URL, body: any, options?: api.WriteOptions) => Promise<any>} */
  const write = (url, body, options) => append(url, body, { ...defaults, ...options });
  /** @type {Set<{board?: string, answered?: Promise<void>, close(): unknown}>} */
  const open = new Set();
  /** @type {Set<Group>} */
  const groups = new Set();
  const close = () => open.forEach((part) => part.close());
  signal?.addEventListener("abort", close);

  /** @param {Member} member */
  function groupFor(member) {
    for (const group of groups) if (group.hasRoom(member)) return group;
    return start(new Group(new URL("events", base), { stream: true, ...defaults }), groups);
  }

  /** @template {Follower} Kind @param {Kind} follower @param {Set<any>} set */
  function start(follower, set) {
    set.add(follower);
    follower.life.signal.onabort = () => set.delete(follower);
    follower.run();
    return follower;
  }

  /**
   * @param {Promise<{run: Function}>} module
   * @param {URL} url @param {any} what @param {any} options
   */
  function launch(module, url, what, options) {
    const life = new AbortController();
    const done = module
      .then(({ run }) => run(url, what, { ...defaults, ...options }, life.signal))
      .finally(() => open.delete(part));
    const part = { done, close: () => (life.abort(), done) };
    open.add(part);
    if (signal?.aborted) close();
    return part;
  }

  return {
    close,
    subscribe(board, { from, ...handlers } = {}) {
      const url = at("boards", board, `${handlers.onState ? "state" : "events"}?waitMs=0`);
      if (from != null && !handlers.onState) url.searchParams.set("from", `${from}`);
      const member = start(new Member(url, { ...defaults, ...handlers }, board, groupFor), open);
      if (signal?.aborted) close();
      return member;
    },
    async append(board, events, options) {
      // So that a subscription from "now" that was made just before gets these events.
      for (const part of [...open]) if (part.board === `${board}`) await part.answered;
      const route = options?.close ? "events?close=true" : "events";
      return write(at("boards", board, route), events, options);
    },
    setState: (board, changes, options) => write(at("boards", board, "state"), changes, options),
    broadcast: (boards, events, options) =>
      write(new URL("events", base), { boards, events: [events].flat() }, options),
    put: (queue, items, options) => write(at("queues", queue, "items"), items, options),
    presence(board, value, options) {
      const mine = { value, onChange: ignore };
      const url = at("boards", board, "state");
      const { close } = launch(import("./client/presence.js"), url, mine, options);
      return { close, set: (value) => Object.assign(mine, { value }).onChange() };
    },
    work: (queue, job, options) =>
      launch(import("./client/work.js"), at("queues", queue, ""), job, options).done,
  };
}

/** @type {typeof api.follow} */
export function follow(url, options) {
  const follower = new Follower(absolute(url), options);
  follower.run();
  return () => follower.stop();
}

/** @type {typeof api.append} */
export async function append(url, body, { idempotencyKey = randomId(), ...options } = {}) {
  const headers = { "Idempotency-Key": idempotencyKey };
  const post = { ...options, method: "POST", headers, body: encode(body) };
  const deadline = Date.now() + APPEND_MS;
  url = absolute(url);
  for (let failures = 0; ; failures++) {
    try {
      return await request(url, post);
    } catch (/** @type {any} */ error) {
      const wait = backoff(failures, error);
      if (error.final || wait > APPEND_MS) throw error;
      await pause(wait, options.signal);
      if (options.signal?.aborted || Date.now() > deadline) throw error;
    }
  }
}

/** @type {typeof api.request} */
export async function request(url, options = {}) {
  let text = "";
  const waitMs = options.body?.waitMs ?? absolute(url).searchParams.get("waitMs");
  const body = encode(options.body);
  const quietMs = Number(waitMs) + (body?.length ?? 0) / UPLOAD_BYTES_PER_MS;
  for await (const chunk of receive(url, { ...options, body }, quietMs)) text += chunk;
  return text ? JSON.parse(text, options.reviver) : null;
}

/**
 * Yields an answer's text as it comes, and hangs up on silence.
 * @param {string | URL} url @param {RequestOptions} options @param {number} quietMs
 */
async function* receive(url, options, quietMs) {
  const { token, signal, method, body, headers, keepalive, reviver } = options;
  const line = new AbortController();
  const hangUp = () => line.abort(signal?.reason ?? new Error("The server did not answer"));
  let timer = 0;
  const watch = (ms = quietMs + PATIENCE_MS) => {
    clearTimeout(timer);
    if (ms) timer = setTimeout(hangUp, ms);
  };
  /** @param {string} [bearer] */
  const send = async (bearer) => {
    if (signal?.aborted) hangUp();
    watch();
    try {
      const response = await fetch(url, {
        method,
        body,
        keepalive,
        headers: { ...headers, ...(bearer && { Authorization: `Bearer ${bearer}` }) },
        // Or tabs with the same URL queue for the cache's lock. Writes reuse their preflight.
        cache: body ? "default" : "no-store",
        signal: line.signal,
      });
      if (response.ok) return response;
      const problem = response.text().then((text) => JSON.parse(text, reviver));
      throw new TidingsError(response.status, await problem.catch(ignore));
    } finally {
      watch(0);
    }
  };
  signal?.addEventListener("abort", hangUp);
  try {
    const response = await (typeof token === "function" ? renewing(token, send) : send(token));
    watch();
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; (chunk = (await reader?.read())?.value); watch()) yield chunk;
  } finally {
    watch(0);
    hangUp();
    signal?.removeEventListener("abort", hangUp);
  }
}

/**
 * A refused request gets one fresh token. Those refused together ask for it once.
 * @param {Function} ask @param {(bearer?: string) => Promise<Response>} send
 */
async function renewing(ask, send) {
  const used = tokens.get(ask);
  try {
    return await send(await used?.catch(ignore));
  } catch (/** @type {any} */ error) {
    if (![401, 403].includes(error.status) || isEarly(error)) throw error;
    return send(await (tokens.get(ask) === used ? askToken(ask) : tokens.get(ask)));
  }
}

/** An error page from the token's source is a failure to retry. @param {Function} ask */
function askToken(ask) {
  const asking = (async () => {
    const token = String((await ask()) ?? "").trim();
    if (/[^\w.=-]/.test(token)) throw new Error("The token function did not give a token");
    return token;
  })();
  tokens.set(ask, asking);
  return asking;
}

class Follower {
  id = randomId();
  life = new AbortController();
  turn = new AbortController();
  nap = new AbortController();
  status = "";
  failures = 0;
  proven = false; // The connection has answered since the last doubt about it.
  current = false; // The page has been up to date at some time.
  holding = false;
  held = false; // The request under way may wait in the server.
  parked = false;
  stale = false;

  /** @param {URL} url @param {FollowOptions} options */
  constructor(url, options) {
    this.start = this.url = url;
    this.options = options;
    this.cursor = url.searchParams.get("from") ?? undefined;
    this.waitMs = Number(url.searchParams.get("waitMs") ?? HOLD_MS);
    this.topic = url.pathname.replace(/\w+$/, "") + url.searchParams.get("boards");
    const foreign = inPage && url.origin !== location.origin;
    this.multiplexed = !inPage || (!foreign && /^h[23]/.test(arrival?.nextHopProtocol));
    // Each poll has a new URL, and so would need a preflight of its own.
    this.streams = options.stream ?? (foreign && !!options.token);
  }

  async run() {
    await this.report("connecting");
    this.on(this.options.signal, "abort", () => this.stop());
    if (inPage && !this.life.signal.aborted) this.watchPage();
    if (this.options.signal?.aborted) this.stop();
    while (!this.life.signal.aborted) {
      const { signal } = (this.turn = new AbortController());
      this.nap = new AbortController();
      let wait = HOLD_MS;
      try {
        if (!this.parked) wait = await this.read({ ...this.options, signal });
      } catch (error) {
        if (!signal.aborted) wait = await this.recover(error);
      }
      await pause(wait, this.nap.signal);
    }
  }

  /** @param {Options} options @returns {Promise<number>} How long to wait. */
  async read(options) {
    this.holding = this.mayHold();
    this.held = this.holding && this.proven;
    const url = new URL(this.url);
    if (this.held && this.streams) return this.stream(url, options);
    // A hold of 1 ms proves the connection at once, and earns no pleaseWait.
    url.searchParams.set("waitMs", `${this.held ? this.waitMs : +this.holding}`);
    const soonest = this.held ? performance.now() + Math.min(this.waitMs, 1000) : 0;
    const reply = await request(url, options);
    if (!reply?.next) throw new TidingsError(200, undefined);
    await this.accept(reply, new URL(reply.next, url));
    if (reply.pleaseReload) return 0;
    this.proven = this.current = true;
    this.failures = 0;
    await this.report("live");
    // A cache may answer a held poll at once, again and again.
    return Math.max(reply.pleaseWait ?? 0, reply.events?.length ? 0 : soonest - performance.now());
  }

  /** @param {any} reply @param {URL} next */
  async accept(reply, next) {
    if (reply.pleaseReload) return this.reload(reply, next);
    if (reply.state)
      await this.call("onState", reply.state, parseInt((this.cursor = reply.cursor)));
    await this.deliver(reply.events ?? []);
    this.moveTo(next);
    if (!reply.closed || reply.state) return;
    await this.call("onEnd");
    this.stop();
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
  async stream(url, options) {
    url.pathname = url.pathname.replace(/events$/, "stream");
    for (const name of ["waitMs", "limit"]) url.searchParams.delete(name);
    this.proven = false;
    this.streams = !!this.options.stream; // If nothing comes, a proxy may be buffering it.
    let rest = "";
    for await (const chunk of receive(url, options, HOLD_MS)) {
      this.streams = true;
      const messages = (rest + chunk).split("\n\n");
      rest = messages.pop() ?? "";
      for (const message of messages) {
        const { id, event, data } = Object.fromEntries(
          message.split("\n").map((line) => line.split(/: ?(.*)/s)),
        );
        if (event) return 0; // A loss or an end. A poll from the same cursor says the same.
        if (data) await this.deliver([JSON.parse(data, options.reviver)]);
        if (id) this.url.searchParams.set("from", id);
      }
    }
    return backoff(0);
  }

  /** @param {BoardEvent[]} events */
  async deliver(events) {
    for (const event of events) await this.handle(event);
    if (events.length && this.holding && !this.multiplexed) {
      share(NEWS, `${this.topic} ${randomId()}`);
    }
  }

  /** @param {BoardEvent} event */
  async handle(event) {
    if (!this.life.signal.aborted) this.cursor = event.cursor;
    // A member can append an event that looks like a change to another's key.
    const { by, data } = event;
    const owner = typeof data?.key === "string" && data.key.split("/")[0];
    const forged = by && data?.key !== undefined && owner !== by;
    if (!(forged && this.options.onState)) await this.call("onEvent", event);
  }

  /** @param {any} reply @param {URL} head */
  async reload({ reason, lost, pleaseWait }, head) {
    this.proven = false;
    await pause(pleaseWait, this.life.signal);
    if (this.life.signal.aborted) return;
    if (this.start.pathname.endsWith("/state")) head = this.start;
    else if (this.options.onReload) await this.options.onReload({ reason, lost });
    else await this.reloadPage();
    this.moveTo(head);
  }

  /** A page that comes back from a reload out of date is cached: another would not help. */
  async reloadPage() {
    const again = arrival?.type === "reload";
    this.stale = true;
    if (!inPage || this instanceof Member)
      return complain(new Error(`Missed events: ${this.topic}`));
    if (again && !this.current) return;
    const { signal } = this.life;
    const running = !signal.aborted;
    if (again) await pause(PATIENCE_MS - performance.now());
    if (!(running && signal.aborted)) location.reload();
  }

  /** @param {any} error */
  async recover(error) {
    this.proven = false;
    const expired = error?.code === "token_expired";
    const renewable = expired && typeof this.options.token === "function";
    const refused = error?.final && error.status < 500;
    if (!refused || renewable) await this.report("reconnecting", error);
    else {
      this.stop(error);
      if (expired && inPage && !this.options.token) await this.reloadPage();
    }
    return backoff(this.failures++, error);
  }

  /**
   * Over HTTP/1.1, only the followers last looked at hold a connection; the others poll.
   * The list is in localStorage, as Web Locks need HTTPS. A dead tab's entry just gets pushed out.
   */
  mayHold(evict = false) {
    if (!this.waitMs || this.parked) return false;
    if (this.multiplexed) return true;
    const ids = holders();
    if (evict || (ids.length < SLOTS && !ids.includes(this.id))) {
      const others = ids.filter((id) => id !== this.id);
      share(HOLDERS, [this.id, ...others].slice(0, SLOTS).join(" "));
    }
    return holders().includes(this.id);
  }

  /** @param {any} target @param {string} types @param {(event: any) => any} handler */
  on = (target, types, handler) => {
    for (const type of types.split(" ")) {
      target?.addEventListener(type, handler, { signal: this.life.signal });
    }
  };

  watchPage() {
    const { on } = this;
    on(window, "online offline", () => this.restart());
    on(window, "focus", () => this.mayHold(true));
    on(document, "visibilitychange", () => document.hidden || this.park(false));
    on(window, "pagehide pageshow", (e) => this.park(e.type === "pagehide"));
    on(document, "freeze resume", (e) => this.park(e.type === "freeze"));
    on(window, "storage", ({ key, newValue }) => {
      if (key === HOLDERS && this.mayHold() !== this.holding) this.restart();
      const news = key === NEWS && newValue?.startsWith(`${this.topic} `);
      if (news && this.proven && !this.holding) this.nap.abort();
    });
    // A clock that jumps means the machine slept, and its connections are probably dead.
    let tick = Date.now();
    const clock = setInterval(() => {
      if (Date.now() - tick > PATIENCE_MS) this.restart();
      tick = Date.now();
    }, 2000);
    this.life.signal.addEventListener("abort", () => clearInterval(clock));
    this.mayHold(!document.hidden);
  }

  /** @param {boolean} parked */
  park(parked) {
    this.parked = parked;
    if (!parked) this.mayHold(!document.hidden);
    else if (inPage && holders().includes(this.id)) {
      share(HOLDERS, holders().join(" ").replace(this.id, ""));
    }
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
    this.park(true);
  }

  /** @param {Status} status @param {Error} [error] */
  async report(status, error) {
    if (status === "live" && this.stale) status = "stale";
    if (status === this.status) return;
    this.status = status;
    await this.call("onStatus", status, error);
  }

  /** @param {keyof api.Handlers} name @param {any[]} args */
  async call(name, ...args) {
    try {
      if (!this.life.signal.aborted) await /** @type {any} */ (this.options)[name]?.(...args);
    } catch (error) {
      complain(error); // The caller's own fault must not repeat or hold up events.
    }
  }
}

/**
 * A subscription polls alone until it has caught up, and then waits in a group. It leaves the group
 * on a loss, an end or a refusal, and so holds up nobody.
 */
class Member extends Follower {
  place = ""; // After the last event that the group has passed on.
  caughtUp = false;
  backlog = Promise.resolve();
  /** @type {(wait?: number) => void} */
  leave = ignore;
  /** @type {Promise<void>} */
  answered = new Promise((resolve) => (this.onAnswer = resolve));

  /**
   * @param {URL} url @param {FollowOptions} options @param {string} board
   * @param {(member: Member) => Group} groupFor
   */
  constructor(url, options, board, groupFor) {
    super(url, options);
    this.topic = this.board = `${board}`;
    this.groupFor = groupFor;
  }

  /** @param {Options} options */
  async read(options) {
    await super.read(options).finally(this.onAnswer);
    if (!this.caughtUp || this.life.signal.aborted) return 0;
    this.place = `${this.cursor}`;
    const wait = await this.groupFor(this).carry(this);
    await this.backlog;
    this.url.searchParams.set("from", this.place);
    this.url.searchParams.set("_", randomId()); // A cache may not know what the group has heard.
    return wait;
  }

  /** @param {any} reply @param {URL} next */
  accept(reply, next) {
    this.onAnswer?.();
    this.caughtUp = !reply.pleaseReload && reply.pleaseWait !== 0;
    for (const event of reply.events ?? []) event.board = this.board;
    return super.accept(reply, next);
  }

  /** @param {BoardEvent} event */
  enqueue(event) {
    this.place = event.cursor;
    this.backlog = this.backlog.then(() => this.handle(event));
    if (event.seq - parseInt(`${this.cursor}`) > MAX_BACKLOG) this.leave();
  }

  close = () => this.stop();

  /** @param {Error} [error] */
  stop(error) {
    super.stop(error);
    this.onAnswer?.();
    this.leave();
  }
}

/** The request that subscriptions share. It is made anew from their places when they change. */
class Group extends Follower {
  /** @type {Set<Member>} */
  members = new Set();
  /** @type {Set<Member>} Those in the request under way. */
  asked = new Set();
  places = new Map();
  changed = false;

  /** @param {Member} member */
  hasRoom(member) {
    const boards = new Set([...this.members, member].map(({ board }) => board));
    const length = encodeURIComponent(`${[...boards]}`).length + 40 * boards.size;
    return boards.size <= MAX_BOARDS && length < MAX_QUERY;
  }

  /** @param {Member} member @returns {Promise<number>} When it has left, how long to wait. */
  carry(member) {
    this.members.add(member);
    this.change();
    return new Promise((resolve) => {
      member.leave = (wait = 0) => {
        member.leave = ignore;
        this.members.delete(member);
        this.asked.delete(member);
        if (!this.members.size) this.stop();
        this.change();
        resolve(wait);
      };
    });
  }

  /** A poll that is not held may finish, or changes could hold up events. */
  change() {
    this.changed = true;
    if (this.held) this.turn.abort();
    this.nap.abort();
  }

  /** @param {Options} options */
  async read(options) {
    if (this.changed) {
      this.changed = this.proven = false;
      this.asked = new Set(this.members);
      // Of two members on one board, the one that is behind wins.
      const members = [...this.members].sort((a, b) => parseInt(b.place) - parseInt(a.place));
      this.places = new Map(members.map(({ board, place }) => [board, place]));
      const boards = [...this.places.keys()].sort();
      const from = boards.map((board) => this.places.get(board));
      this.url.search = `${new URLSearchParams({ boards: `${boards}`, from: `${from}` })}`;
    }
    return super.read(options);
  }

  /** @param {any} reply @param {URL} next */
  async accept({ events = [], ended = [], closed }, next) {
    await this.deliver(events);
    this.url = next;
    const [boards, from] = ["boards", "from"].map((name) =>
      `${next.searchParams.get(name)}`.split(","),
    );
    for (const { board, place, leave } of this.asked) {
      if (closed || ended.includes(board) || place !== from[boards.indexOf(board)]) leave();
    }
  }

  /** @param {BoardEvent} event */
  async handle(event) {
    const place = this.places.get(event.board);
    this.places.set(event.board, event.cursor);
    for (const member of this.asked) {
      if (member.board === event.board && member.place === place) member.enqueue(event);
    }
  }

  /** @param {any} error */
  async recover(error) {
    const wait = backoff(this.failures++, error);
    this.proven = false;
    if (!error.final) await this.report("reconnecting", error);
    for (const { board, leave } of error.final ? this.asked : []) {
      if (error.problem?.boards?.includes(board) ?? true) leave(wait);
    }
    return wait;
  }

  /** @param {Status} status @param {Error} [error] */
  async report(status, error) {
    if (status !== "connecting") for (const member of this.members) member.report(status, error);
  }
}

/** @returns {string[]} */
function holders() {
  try {
    return localStorage.getItem(HOLDERS)?.match(/\S+/g) ?? [];
  } catch {
    return [];
  }
}

/** @param {string} key @param {string} newValue */
function share(key, newValue) {
  try {
    localStorage.setItem(key, newValue);
    dispatchEvent(new StorageEvent("storage", { key, newValue })); // For this tab's followers.
  } catch {
    // Without storage nobody holds, and plain polls keep the page live.
  }
}

/** @param {number} failures @param {any} [error] */
function backoff(failures, error) {
  const ceiling = Math.min(500 * 2 ** failures, PATIENCE_MS);
  return Math.max(error?.problem?.pleaseWait ?? 0, (ceiling * (1 + Math.random())) / 2);
}

/** @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
    if (signal?.aborted || !ms) end();
  });
}

/** Of a token that is not valid yet. @param {TidingsError} error */
const isEarly = ({ status, problem }) => status === 401 && problem?.pleaseWait > 0;
/** @param {string | URL} url */
const absolute = (url) => new URL(url, inPage ? document.baseURI : globalThis.location?.href);
/** @param {unknown} error */
const complain = (error) => (globalThis.reportError ?? console.error)(error);
/** @param {any} body */
const encode = (body) => (typeof body === "string" ? body : JSON.stringify(body));
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const ignore = () => undefined;

/** For the modules in client/ only. */
export const internals = { askToken, backoff, complain, pause, randomId, tokens };
