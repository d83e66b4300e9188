// A connection's subscriptions. Each polls alone until it has caught up, and then waits in a group,
// whose members share one request. It leaves the group on a loss, an end or a refusal, and so holds
// up nobody.

import { ignore, isRevoked } from "./errors.js";
import { Follower } from "./follower.js";
import { randomId } from "./json.js";
import { backoff, onAbort } from "./waiting.js";

/** @import * as api from "./api.js" */
/** @import { BoardEvent, Status } from "./api.js" */
/** @import { Own, Own as Options } from "./tokens.js" */

const MAX_BOARDS = 64; // In one request.
const MAX_QUERY = 7000;
const MAX_BACKLOG = 2000; // Events that wait for one subscription's handler.

export class Subscriptions {
  /** @type {Set<Group>} */
  #groups = new Set();
  #makeGroup;

  /** @param {() => Group} makeGroup */
  constructor(makeGroup) {
    this.#makeGroup = makeGroup;
  }

  /** @param {Subscription} added @param {AbortSignal} closed @returns {api.Subscription} */
  add(added, closed) {
    added.groupFor = (member) => this.#groupFor(member);
    added.run();
    added.stopAt(closed);
    return {
      get cursor() {
        return added.cursor;
      },
      close: () => added.stop(),
    };
  }

  /** @param {Subscription} member */
  #groupFor(member) {
    for (const group of this.#groups) if (group.hasRoom(member)) return group;
    const group = this.#makeGroup();
    this.#groups.add(group);
    onAbort(group.life.signal, () => this.#groups.delete(group));
    group.run();
    return group;
  }
}

export class Subscription extends Follower {
  place = ""; // After the last event that the group has passed on.
  #caughtUp = false;
  wasAway = true; // Since the last answer that left it up to date, or it has had none.
  /** @type {(member: Subscription) => Group} */
  groupFor = /** @type {any} */ (ignore);
  #backlog = Promise.resolve();
  /** @type {(wait?: number) => void} */
  leave = ignore;
  /** @type {Promise<void>} */
  answered = new Promise((resolve) => (this.onAnswer = resolve));
  #wantsAll;

  /** @param {string} board @param {string} boardUrl @param {Own<api.SubscribeOptions>} options */
  constructor(board, boardUrl, options) {
    const { from, onState, onPresence } = options;
    const route =
      onState || onPresence ? "state?" : `events?from=${encodeURIComponent(from ?? 0)}&`;
    super(new URL(`${boardUrl}/${route}waitMs=0`), options);
    this.topic = this.board = board;
    this.#wantsAll = from == null;
    if (this.#wantsAll) this.cursor = undefined;
  }

  /** @param {Options} options */
  async read(options) {
    await super.read(options).finally(this.onAnswer);
    if (!this.#caughtUp || this.life.signal.aborted) return 0;
    this.place = `${this.cursor}`;
    const wait = await this.groupFor(this).carry(this);
    await this.#backlog;
    this.url.searchParams.set("from", this.place);
    this.url.searchParams.set("_", randomId()); // A cache may not know what the group has heard.
    return wait;
  }

  /** @param {any} reply @param {URL} next */
  accept(reply, next) {
    this.onAnswer?.();
    this.#caughtUp = !reply.pleaseReload && reply.pleaseWait !== 0;
    for (const event of reply.events ?? []) event.board = this.board;
    return super.accept(reply, next);
  }

  /** @param {BoardEvent} event */
  enqueue(event) {
    this.place = event.cursor;
    this.#backlog = this.#backlog.then(async () => {
      await this.handle(event);
      if (this.place === event.cursor) await this.showPeople();
    });
    if (event.seq - parseInt(`${this.cursor}`) > MAX_BACKLOG) this.leave();
  }

  /**
   * One that wanted the beginning goes on with what is kept, and not from the head.
   * @param {any} reply @param {URL} head
   */
  reload(reply, head) {
    const isAtStart = this.#wantsAll && this.url.searchParams.get("from") === "0";
    if (isAtStart) head.searchParams.set("from", "oldest");
    return super.reload(reply, head);
  }

  /** A subscription is a part of its page, and does not reload the whole. */
  async reloadPage() {
    this.complainOfLoss();
  }

  /** @param {Status} status @param {Error} [error] */
  report(status, error) {
    this.wasAway = status !== "live";
    return super.report(status, error);
  }

  /** @param {Error} [error] */
  stop(error) {
    super.stop(error);
    this.onAnswer?.();
    this.leave();
  }
}

/** The request that subscriptions share. It is made anew from their places when they change. */
export class Group extends Follower {
  /** @type {Set<Subscription>} */
  #members = new Set();
  /** @type {Set<Subscription>} Those in the request under way. */
  #asked = new Set();
  #places = new Map();
  #changed = false;

  /** @param {Subscription} member */
  hasRoom(member) {
    const boards = new Set([...this.#members, member].map(({ board }) => board));
    const length = encodeURIComponent(`${[...boards]}`).length + 40 * boards.size;
    return boards.size <= MAX_BOARDS && length < MAX_QUERY;
  }

  /** @param {Subscription} member @returns {Promise<number>} When it has left, how long to wait. */
  carry(member) {
    this.#members.add(member);
    this.#change();
    return new Promise((resolve) => {
      member.leave = (wait = 0) => {
        member.leave = ignore;
        this.#members.delete(member);
        this.#asked.delete(member);
        if (!this.#members.size) this.stop();
        this.#change();
        resolve(wait);
      };
    });
  }

  /** A poll that is not held may finish, or changes could hold up events. */
  #change() {
    this.#changed = true;
    if (this.held) this.turn.abort();
    this.nap.abort();
  }

  /** @param {Options} options */
  async read(options) {
    if (this.#changed) {
      this.#changed = this.proven = false;
      this.#asked = new Set(this.#members);
      // Of two subscriptions on one board, the one that is behind wins.
      const members = [...this.#members].sort((a, b) => parseInt(b.place) - parseInt(a.place));
      this.#places = new Map(members.map(({ board, place }) => [board, place]));
      const boards = [...this.#places.keys()].sort();
      const from = boards.map((board) => this.#places.get(board));
      this.url.search = `${new URLSearchParams({ boards: `${boards}`, from: `${from}` })}`;
    }
    return super.read(options);
  }

  /** @param {any} reply @param {URL} next */
  async accept({ events = [], ended = [], closed, lost }, next) {
    this.notice(lost);
    await this.deliver(events);
    this.url = next;
    const [boards, from] = ["boards", "from"].map((name) =>
      `${next.searchParams.get(name)}`.split(","),
    );
    for (const { board, place, leave } of this.#asked) {
      if (closed || ended.includes(board) || place !== from[boards.indexOf(board)]) leave();
    }
  }

  /** @param {string[]} [lost] */
  notice(lost) {
    for (const member of this.#asked) member.notice(lost);
  }

  /** @param {BoardEvent} event */
  async handle(event) {
    const place = this.#places.get(event.board);
    this.#places.set(event.board, event.cursor);
    for (const member of this.#asked) {
      if (member.board === event.board && member.place === place) member.enqueue(event);
    }
  }

  /** The page has been frozen, asleep or offline. */
  restart() {
    for (const member of this.#members) member.wasAway = true;
    super.restart();
  }

  /** @param {any} error */
  async recover(error) {
    const wait = backoff(this.failures++, error);
    this.proven = false;
    if (!error.final) await this.report("reconnecting", error);
    for (const member of error.final ? this.#asked : []) {
      // Alone, each would only go through the same tokens again.
      if (isRevoked(error)) member.stop(error);
      else if (error.problem?.boards?.includes(member.board) ?? true) member.leave(wait);
    }
    return wait;
  }

  /** @param {Status} status @param {Error} [error] */
  async report(status, error) {
    if (status !== "connecting") for (const member of this.#members) member.report(status, error);
  }
}
