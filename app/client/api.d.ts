// The client's types, against which its source is checked. The manual's client.md says more.

export type Status = "connecting" | "live" | "reconnecting" | "stale" | "stopped";

/** A function is called on first use, and when the server refuses the last token that it gave. */
export type Token = string | (() => string | Promise<string>);

/** As in JSON.parse. For a number, `source` is its text, with all the digits. */
export type Reviver = (key: string, value: any, context: { source: string }) => any;

export interface BoardEvent<Data = any> {
  seq: number;
  /** Milliseconds since 1970. */
  time: number;
  /** The place just after this event. */
  cursor: string;
  data: Data;
  /** Set in a subscription, and when following several boards. */
  board?: string;
  /** The `sub` of the member's token that wrote it. */
  by?: string;
  /** Its data was erased, and is `{}`. Only `history` gives such events. */
  erased?: true;
  /** It is the notice that the event with this `seq` was erased. It never reaches `onEvent`. */
  erases?: number;
  /** In a job's log, marks Tidings' own events. */
  job?: "started" | "retrying" | "done" | "dead" | "deleted";
  /** Of a log's last event: the attempt had events refused as `full`, or its output was not kept. */
  truncated?: true;
}

export interface HistoryOptions extends Options {
  /** The `seq` before which the events end: "now" by default. */
  before?: number | "now";
  /** The most events to give: 1 to 1,000. */
  limit?: number;
}

export interface HistoryPage<Data = any> {
  /** Oldest first, with erased events and notices. */
  events: BoardEvent<Data>[];
  /** Null if nothing older is kept. Otherwise ask again, with `before: events[0].seq`. */
  previous: string | null;
  /** The URL that polls on from `cursor`. */
  next: string;
  /** The place after these events, to give to `subscribe` as `from`. */
  cursor: string;
}

export interface Loss {
  reason: string;
  /** Which boards, when following several. */
  lost?: string[];
}

export interface Options {
  token?: Token;
  signal?: AbortSignal;
  reviver?: Reviver;
  /** Makes the requests. By default a page uses its own fetch, and Node its http module. */
  fetch?: (url: any, init: any) => Promise<any>;
}

export interface RequestOptions extends Options {
  method?: string;
  body?: any;
  headers?: object;
  /** Lets the request outlive the page. */
  keepalive?: boolean;
}

export interface WriteOptions extends Options {
  /** Random by default. A call that has its own shares no request. */
  idempotencyKey?: string;
}

/** A handler that returns a promise holds back the next call until it settles. */
export interface Handlers<Data = any> {
  onEvent?: (event: BoardEvent<Data>) => unknown;
  /** Gets the board's whole state: at the start, and again after events were missed. */
  onState?: (state: Record<string, any>, nextSeq: number) => unknown;
  /**
   * Gets the values of each `sub`, one for each key of the state that starts with `SUB/`: at the
   * start, after changes, and after events were missed.
   */
  onPresence?: (people: Map<string, any[]>) => unknown;
  /** An event was erased: stop showing it. It may be one that you never got. */
  onErase?: (seq: number, notice: BoardEvent<{}>) => unknown;
  /** Events were missed: rebuild what you show from its source. */
  onReload?: (loss: Loss) => unknown;
  /** The board is closed, and all its events have been handled. */
  onEnd?: () => unknown;
  onStatus?: (status: Status, error?: Error) => unknown;
}

export interface FollowOptions<Data = any> extends Options, Handlers<Data> {
  /** Server-Sent Events in place of held polls. */
  stream?: boolean;
}

export interface ConnectOptions extends Options {
  /** Where Tidings is mounted. In a page it may be relative. By default, where tidings.js is. */
  url?: string | URL;
  /** `false` for held polls, behind a proxy that buffers streams. */
  stream?: boolean;
}

export interface SubscribeOptions<Data = any> extends Handlers<Data> {
  /**
   * A cursor, "now", "oldest", or -N for the last N events. By default the beginning; if that is
   * gone, `onReload` is called and what is kept follows.
   */
  from?: string | number | null;
  signal?: AbortSignal;
}

export interface Subscription {
  /** The place after the last event handled; give it as `from` to carry on later. */
  readonly cursor: string | undefined;
  close(): void;
}

export interface JobEnd<Value = any> {
  /** `gone`: there is no log any more, so how the job ended is not known. */
  state: "done" | "dead" | "deleted" | "gone";
  /** What a job that is done returned, or null. In the other states it is undefined. */
  output: Value | null | undefined;
  /** The attempt had events refused as `full`, or its output was not kept. */
  truncated?: true;
}

/** A handler that returns a promise holds back the next call until it settles. */
export interface WatchOptions<Data = any, Value = any> {
  /** An attempt begins: clear what you show. */
  onStart?: (start: { attempt: number }) => unknown;
  /** Gets what the job logged. */
  onEvent?: (event: BoardEvent<Data>) => unknown;
  /** The attempt ended without finishing, and the job will run again. */
  onRetry?: () => unknown;
  /** Is called once, after which the watch stops. */
  onEnd?: (end: JobEnd<Value>) => unknown;
  onStatus?: (status: Status, error?: Error) => unknown;
  /** Tidings refused the watch, which has stopped without `onEnd`. */
  onError?: (error: TidingsError) => unknown;
  /** If there is no log, ends as `gone`. By default it waits for the put. */
  mustExist?: boolean;
  signal?: AbortSignal;
}

export interface PresenceOptions {
  /** The state's key. By default `SUB/ID`, where the id is random, or with no `sub` `ID/ID`. */
  key?: string | ((sub: string | undefined, id: string) => string);
  /** The pause after a change, before the connection's next: 125 by default. */
  throttleMs?: number;
  /** How long the key outlasts a client that dies: 30,000 by default. */
  ttlMs?: number;
  /** Gets a refusal, after which nothing is sent until the next `set`. */
  onError?: (error: TidingsError) => unknown;
}

export interface Presence<Value = any> {
  set(value: Value): void;
  close(): Promise<void>;
}

export interface Appended {
  seq: number;
  count: number;
  nextSeq: number;
  /** Of changes to a state, if only some were renewals: their positions. */
  renewed?: number[];
}

export type BroadcastResult = { board: string } & (Appended | { status: number; code: string });

export interface StateChange {
  key: string;
  /** `null` deletes the key. */
  value: unknown;
  ttlMs?: number;
  /** Stores nothing unless the key has this value, or with `null` is absent. */
  ifValue?: unknown;
}

/** Milliseconds since 1970, RFC 3339 text with an offset, or a Date. */
export type Moment = number | string | Date;

export interface NewItem {
  /** Without one, an item that has a value gets a new key, so it replaces no other. */
  key?: string;
  keyBase64?: string;
  value?: unknown;
  valueBase64?: string;
  /** Such as a tenant: up to 128 bytes. Within a priority, groups take turns. */
  group?: string | number | null;
  priority?: number;
  /** Each put starts the wait again. One that is negative is 0. */
  delayMs?: number;
  /** Caps that wait, counted from the first put of the burst. By default nothing does. */
  maxDelayMs?: number;
  /** When the key is ready. With `cron`, when its ticks begin. */
  runAt?: Moment;
  /** It is not delivered after this, and dies with the error `expired`. */
  expiresAt?: Moment;
  /** The key's value is an array, to which this value is added. */
  collect?: boolean;
  /** Five fields, as in a crontab, or such as "@daily". The key is ready at each tick. */
  cron?: string;
  /** For `cron`: an IANA zone, such as "Europe/Helsinki". UTC by default. */
  timeZone?: string;
  /** Gives the job a log, which `watch` follows. `QUEUE~KEY` must be a legal name of a board. */
  log?: boolean;
  version?: number;
  ifAbsent?: boolean;
}

export interface PutResult {
  results: string[];
  /** Only if an item came without a key: the key of each item, or null if that is not UTF-8. */
  keys?: (string | null)[];
}

export interface Item<Value = any> {
  /** Absent, with `keyBase64` in its place, if the key is not UTF-8. */
  key: string;
  keyBase64?: string;
  value: Value;
  valueBase64?: string;
  group?: string;
  lease: string;
  attempt: number;
  writes: number;
  /** If set, `value` is the array of the values that were put, in their order. */
  collect?: true;
  cron?: string;
  timeZone?: string;
  /** Of a schedule: the tick that this run is for, in ms since 1970. An extra run has none. */
  tickAt?: number;
  /** Milliseconds since 1970. */
  expiresAt?: number;
  /** How long this attempt may last, if the queue has a limit. */
  timeoutMs?: number;
  /** If set, what this attempt logs is kept. */
  log?: true;
}

/** What a job may throw, to choose what comes of its failure. */
export interface JobError extends Error {
  /** Gives up: the item gets no more attempts. */
  dead?: boolean;
  /** The wait before the next attempt, in place of the queue's backoff. */
  delayMs?: number;
}

export interface JobContext {
  /**
   * Aborts when the attempt times out, the lease is lost, the key is deleted or the connection is
   * closed.
   */
  signal: AbortSignal;
  /**
   * Adds an object, or an array of them, to the job's log, and resolves when that is stored. It
   * need not be awaited. If the item has no log, it sends nothing.
   */
  log: (events: object) => Promise<void>;
}

/**
 * If it returns, its item is done, and the result is kept as the output if it can be.
 * What it throws is kept as the item's error, and may be a JobError.
 */
export type Job<Value = any> = (item: Item<Value>, context: JobContext) => unknown;

export interface WorkOptions {
  /** How many items to work on at once: 1 by default. */
  jobs?: number;
  /** How soon the items of a worker that dies are offered again: 30,000 by default. */
  leaseMs?: number;
  /** A text that the leased items show. */
  holder?: string;
  /** Claims no more, and lets the running jobs finish. */
  signal?: AbortSignal;
  /** Hears of failed jobs and requests, timeouts, lost leases, and what cannot be stored. */
  onError?: (error: unknown, item?: Item) => unknown;
}

export type Output<Value = any> =
  { state: "done"; output: Value } | { state: "dead"; error: string } | { state: "pending" };

/** In a change, `null` lifts a limit, and one that is left out stays. */
export interface Limits {
  maxLeased?: number | null;
  rate?: { max: number; perMs: number } | null;
}

/** What `request` gets from a queue's /settings, and sends there with PATCH. */
export interface QueueSettings extends Limits {
  paused?: boolean | null;
  maxAttempts?: number | null;
  keepBackoff?: boolean | null;
  /** The limits of each group. */
  perGroup?: Limits | null;
  /** The wait after a failure, which doubles from `firstMs` (1 s) up to `maxMs` (5 min). */
  backoff?: { firstMs?: number | null; maxMs?: number | null } | null;
  /** No attempt lasts longer. */
  timeoutMs?: number | null;
  /** How many finished items the board `QUEUE~` keeps: 1,000 by default. */
  history?: number | null;
}

/** What `request` gets from a queue's /groups. The group `null` has the items without one. */
export interface GroupsPage {
  groups: { group: string | null; ready: number; delayed: number; leased: number; dead: number }[];
  next: string | null;
}

/** The writes to one board or queue are stored in the order of the calls. */
export interface Connection {
  subscribe<Data = any>(board: string, options?: SubscribeOptions<Data>): Subscription;
  /** Follows the log of an item that is put with `log: true`, from its beginning. */
  watch<Data = any, Value = any>(
    queue: string,
    key: string,
    options?: WatchOptions<Data, Value>,
  ): Subscription;
  /** Keeps a key in the board's state for as long as this client lives. */
  presence<Value = any>(board: string, value: Value, options?: PresenceOptions): Presence<Value>;
  /** Gives the latest events, or those before a `seq`. */
  history<Data = any>(board: string, options?: HistoryOptions): Promise<HistoryPage<Data>>;
  /** Erases an event's data, and tells the board's readers. Erasing twice is harmless. */
  erase(board: string, seq: number, options?: Options): Promise<void>;
  /** Refuses the tokens that a user has been given so far: for `ttlMs`, or for good. */
  revoke(
    sub: string | number,
    options?: Options & { ttlMs?: number },
  ): Promise<{ count: number; revokedAt: number }>;
  append(
    board: string,
    events: object | string,
    options?: WriteOptions & { close?: boolean },
  ): Promise<Appended>;
  setState(
    board: string,
    changes: StateChange | StateChange[],
    options?: WriteOptions,
  ): Promise<Appended>;
  broadcast(
    boards: string[],
    events: object,
    options?: WriteOptions,
  ): Promise<{ results: BroadcastResult[] }>;
  /** Makes a finite board. Without `ttlMs` it stays until it is deleted. */
  createBoard(
    board: string,
    options?: Options & { ttlMs?: number },
  ): Promise<{ board: string; finite: true; closed: boolean }>;
  /** Drops the events. `purge` also removes the state, and numbers from 0 again. */
  deleteBoard(board: string, options?: Options & { purge?: boolean }): Promise<void>;
  put(queue: string, items: NewItem | NewItem[], options?: WriteOptions): Promise<PutResult>;
  deleteItem(queue: string, key: string, options?: Options): Promise<void>;
  /** Waits up to `waitMs` for the key to be finished. Rejects with `not_found` if it is unknown. */
  output<Value = any>(
    queue: string,
    key: string,
    options?: Options & { waitMs?: number },
  ): Promise<Output<Value>>;
  /** Resolves when it has been stopped and its jobs have ended. Rejects if it is refused. */
  work<Value = any>(queue: string, job: Job<Value>, options?: WorkOptions): Promise<void>;
  /** Ends the subscriptions, watches, presences and work. Writes under way go on. */
  close(): void;
}

/** An error answer. */
export class TidingsError extends Error {
  constructor(status: number, problem: any);
  status: number;
  /** A proxy's error page has none. */
  code: string | undefined;
  problem: any;
  /** How long the server or a proxy asked to be left alone; or 0. */
  retryAfterMs: number;
  /** Asking again is no use. */
  final: boolean;
}

/** Gives a client whose subscriptions share one request, as do its concurrent writes. */
export function connect(options?: ConnectOptions): Connection;

/** Follows a poll URL or a board's state until the returned function is called. */
export function follow<Data = any>(url: string | URL, options: FollowOptions<Data>): () => void;

/** Posts events or state, and retries under one idempotency key. */
export function append(
  url: string | URL,
  body: object | string,
  options?: WriteOptions,
): Promise<Appended>;

/** Calls any route once, and gives its JSON. */
export function request(url: string | URL, options?: RequestOptions): Promise<any>;
