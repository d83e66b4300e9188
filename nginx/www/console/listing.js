// The console's first view: the boards and queues there are, and a way to open any by name.

import { nextToken, tokenRemedy } from "../token.js";
import * as ui from "../ui.js";
import { call, pathOf, walk } from "./api.js";
import { counted, number } from "./format.js";
import { linkTo } from "./place.js";
import { Rows } from "./rows.js";

const NAMES_READ = { enough: 5000, pages: 50 };
const NAMES_SHOWN = 50;
const NAMES_EVERY_MS = 5000;

const inNaturalOrder = new Intl.Collator([], { numeric: true }).compare;

/**
 * @typedef {object} Kind
 * @property {string} path
 * @property {string} title
 * @property {string} origin How one comes to be.
 * @property {(info: any) => (string | Node)[]} summary
 */

/** @param {unknown} shown @param {string} tone @param {string} text */
const badge = (shown, tone, text) =>
  shown ? ui.element("span", { className: `status ${tone}` }, text) : "";

/** @type {Kind[]} */
const KINDS = [
  {
    path: "boards",
    title: "Boards",
    origin: "A board appears with its first event. Open one by name to send it.",
    summary: ({ count, closed }) => [
      badge(closed, "", "closed"),
      count ? counted(count, "event") : "idle",
    ],
  },
  {
    path: "queues",
    title: "Queues",
    origin: "A queue appears when an item is put in it.",
    summary: ({ ready, delayed, leased, dead, paused }) => [
      badge(paused, "delayed", "paused"),
      badge(dead, "dead", `${number(dead)} dead`),
      counted(ready + delayed + leased, "item"),
    ],
  },
];

/** @param {import("./api.js").View} view */
export function showListings(view) {
  const onLoad = () => listings.every((listing) => listing.loaded) && view.place.keepScroll();
  /** @type {Listing[]} */
  const listings = KINDS.map((kind) => new Listing(kind, view, onLoad));
  const panels = listings.map((listing) => listing.panel);
  view.root.replaceChildren(ui.element("div", { className: "split even" }, ...panels));
  view.watch.pulse(({ signal }) => call("healthz", { signal }));
}

class Listing {
  panel = ui.fromTemplate("listing");
  input = ui.find("input", this.panel);
  rows = new Rows(ui.find(".names", this.panel), (name) => this.row(name));
  /** @type {string[]} */
  names = [];
  loaded = false;
  complete = true;

  /** @param {Kind} kind @param {import("./api.js").View} view @param {() => void} onLoad */
  constructor(kind, { place, watch }, onLoad) {
    this.kind = kind;
    this.onLoad = onLoad;
    this.panel.id = kind.path;
    this.panel.ariaLabel = ui.find("h2", this.panel).textContent = kind.title;
    this.input.value = place.get(kind.path);
    this.input.oninput = () => {
      this.input.setCustomValidity("");
      place.set({ [kind.path]: this.input.value });
      if (this.loaded) this.draw();
      this.recount();
    };
    this.panel.onsubmit = (submit) => this.open(submit);
    this.recount = watch.repeat(({ signal }) => this.count(signal));
    const reload = watch.repeat((round) => this.load(round), NAMES_EVERY_MS);
    ui.find(".refresh", this.panel).onclick = reload;
  }

  /** @param {import("./watch.js").Round} round @returns {Promise<void>} */
  async load({ signal, works }) {
    const { path } = this.kind;
    const notice = ui.find(".notice", this.panel);
    try {
      const { found, next } = await walk(path, path, { ...NAMES_READ, signal });
      this.names = [...new Set(found)].sort().sort(inNaturalOrder);
      this.complete = !next;
    } catch (/** @type {any} */ error) {
      if (error.status !== 403) throw error;
      // A narrow token is no failure: it still opens what it covers.
      const message = `This token cannot list ${path}. Open one by its name.`;
      ui.showNotice(notice, message, ...tokenRemedy(error, () => {}));
      this.names = [];
      this.rows.clear();
      works();
      await nextToken(signal);
      return this.load({ signal, works });
    }
    ui.showNotice(notice);
    this.loaded = true;
    this.draw();
    this.onLoad();
    if (this.panel.querySelector(".summary:empty")) this.recount();
  }

  typed() {
    return this.input.value.trim();
  }

  matches() {
    const filter = this.typed().toLowerCase();
    return this.names.filter((name) => name.toLowerCase().includes(filter));
  }

  /** Opens the one name that is meant. Of several, the user picks. @param {Event} submit */
  open(submit) {
    submit.preventDefault();
    const matches = this.names.includes(this.typed()) ? [this.typed()] : this.matches();
    const [name = this.typed()] = matches;
    if (matches.length > 1) ui.find(".names a", this.panel).focus();
    else if (ui.isName(name)) location.hash = linkTo(this.kind.path, name);
    else {
      this.input.setCustomValidity(ui.NAME_RULE);
      this.input.reportValidity();
    }
  }

  draw() {
    const { path, origin } = this.kind;
    const [typed, matches] = [this.typed(), this.matches()];
    const shown = matches.slice(0, NAMES_SHOWN);
    this.rows.draw(shown.map((name) => [name, name]));
    const empty = ui.find(".empty", this.panel);
    if (typed) ui.showEmpty(empty, "No name matches", "You can still open it by its whole name.");
    else ui.showEmpty(empty, `No ${path} yet`, origin);

    const unlisted = ui.find(".unlisted", this.panel);
    unlisted.hidden = !shown.length || !ui.isName(typed) || shown.includes(typed);
    unlisted.href = linkTo(path, typed);
    unlisted.textContent = `Open exactly ${ui.quote(typed)}`;
    const rest = ui.find(".rest", this.panel);
    const total = `${this.complete ? "" : "at least "}${number(matches.length)}`;
    rest.hidden = this.complete && shown.length === matches.length;
    rest.textContent = `Showing ${shown.length} of ${total}. Type a name to find another.`;
    ui.find("footer", this.panel).hidden = unlisted.hidden && rest.hidden;
  }

  /** @param {string} name */
  row(name) {
    const link = ui.element("a", { href: linkTo(this.kind.path, name) });
    link.append(ui.element("span", {}, name), ui.element("span", { className: "summary" }));
    return { element: ui.element("li", {}, link), update() {} };
  }

  /**
   * Fills the rows that are new or in view, one at a time to leave the browser's connections free.
   * @param {AbortSignal} signal
   */
  async count(signal) {
    for (const [name, { element }] of this.rows.byId) {
      const summary = ui.find(".summary", element);
      const { top, bottom } = element.getBoundingClientRect();
      if (summary.firstChild && (bottom < 0 || top > innerHeight)) continue;
      const info = call(pathOf(this.kind.path, name), { signal });
      summary.replaceChildren(...(await info.then(this.kind.summary, markDamaged)));
    }
  }
}

/** An outage is the whole view's to report. @param {any} error */
function markDamaged(error) {
  if (!error.final || error.status < 500) throw error;
  return [badge(true, "dead", "unreadable")];
}
