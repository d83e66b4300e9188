// A queue's items: a list that follows the queue, under the filter that the address has.
//
// In the address: `prefix` and `state`; `more`, how often the list was made longer; `after`, where
// it starts once it has grown as long as it may; and the `key` or `keyBase64` of the open item.

import * as ui from "../ui.js";
import { call, unlessNotFound, walk, withQuery } from "./api.js";
import { duration } from "./format.js";
import { idOf, ItemRow } from "./item.js";
import { Rows, setText } from "./rows.js";
import { restAfter } from "./watch.js";

const PAGE_SIZE = 50;
const READS_FOR_A_PAGE = 50; // Under a filter, most reads may find nothing.
const MOST_PAGES = 10;
const NONE_OPEN = { key: "", keyBase64: "" };

export class Items {
  /** @type {string | null} */
  next = null;
  /** The counts, as last heard and as they were when the list was read. */
  counts = { heard: "", read: "" };
  /** When to read the list even if the counts stay the same, since its times run on. */
  dueAt = 0;

  /**
   * @param {HTMLElement} page @param {import("./api.js").View} view
   * @param {import("./actions.js").Actions} actions @param {(key: string) => void} showOutput
   */
  constructor(page, { place, watch }, actions, showOutput) {
    /** @param {string} selector */
    this.find = (selector) => ui.find(selector, page);
    this.place = place;
    this.path = actions.path;
    this.rows = new Rows(this.find("#items"), (id) => {
      const row = new ItemRow(actions, showOutput);
      row.details.open = id === idOf(this.openKey());
      return row;
    });
    this.restart = watch.repeat(({ signal }) => this.read(signal));
    this.find("#items").addEventListener("toggle", () => this.noteOpenItem(), { capture: true });
    this.find("#more").onclick = () => this.showMore();
    this.find("#first").onclick = () => this.startAt({ after: "" });
    this.find("#delete-matching").onclick = () => actions.deleteMatching(this.filter());
    this.prepareFilter(this.find("#filter"));
    this.drawControls();
  }

  filter() {
    return this.place.pick("prefix", "state");
  }

  openKey() {
    return this.place.pick("key", "keyBase64");
  }

  /** It applies as it is typed, so the boxes and the list never disagree. @param {any} form */
  prepareFilter(form) {
    const { prefix, state } = form.elements;
    prefix.value = this.place.get("prefix");
    state.value = this.place.get("state");
    state.selectedIndex = Math.max(0, state.selectedIndex);
    this.place.set({ prefix: prefix.value, state: state.value }); // A link may have had others.
    const apply = () => this.startAt({ prefix: prefix.value, state: state.value, after: "" });
    prefix.oninput = state.onchange = apply;
    form.onsubmit = (/** @type {Event} */ submit) => submit.preventDefault();
  }

  /** @param {Record<string, string>} where */
  startAt(where) {
    this.place.set({ ...where, more: "", ...NONE_OPEN });
    // An empty list would shorten the page, and so scroll it.
    this.find("#items").ariaBusy = "true";
    this.next = null;
    this.drawControls();
    this.reload();
  }

  showMore() {
    const more = this.place.number("more") + 1;
    if (more < MOST_PAGES) {
      this.place.set({ more });
      this.reload();
    } else if (this.next) {
      this.startAt({ after: ui.apiUrl(this.next).searchParams.get("after") ?? "" });
      this.find("#filter").scrollIntoView();
    }
  }

  noteOpenItem() {
    const open = [...this.rows.byId.values()].find((row) => row.details.open);
    this.place.set({ ...NONE_OPEN, ...open?.key() });
    this.dueAt = 0; // The one that was closed may be here only because it was open.
  }

  /** @param {object} counts */
  hear(counts) {
    this.counts.heard = JSON.stringify({ ...counts, oldestAgeMs: 0, oldestLeaseMs: 0 });
  }

  reload() {
    this.dueAt = 0;
    this.restart();
  }

  /** @param {AbortSignal} signal */
  async read(signal) {
    const [started, counts] = [Date.now(), this.counts.heard];
    if (counts === this.counts.read && started < this.dueAt) return;
    this.dueAt = 0;
    const pages = Math.min(this.place.number("more") + 1, MOST_PAGES);
    const enough = pages * PAGE_SIZE;
    const query = { ...this.filter(), ...this.place.pick("after"), limit: enough };
    const limits = { enough, pages: pages * READS_FOR_A_PAGE, signal };
    const { found, next } = await walk(withQuery(`${this.path}/items`, query), "items", limits);
    this.draw([...(await this.readOpenItem(found, signal)), ...found], next);

    const restMs = restAfter(Date.now() - started);
    this.counts.read = counts;
    this.dueAt = Date.now() + Math.max(3000, 10 * restMs);
    setText(this.find("#pace"), restMs < 5000 ? "" : `follows only every ${duration(restMs)}`);
  }

  /**
   * The open item stays on the screen wherever it has gone, so it may need a read of its own.
   * @param {any[]} found @param {AbortSignal} signal
   */
  async readOpenItem(found, signal) {
    const key = this.openKey();
    if (!idOf(key) || found.some((item) => idOf(item) === idOf(key))) return [];
    const item = await call(withQuery(`${this.path}/item`, key), { signal }).catch(unlessNotFound);
    return [item ?? { ...key, state: "gone" }];
  }

  /** @param {any[]} items @param {string | null} next */
  draw(items, next) {
    const list = this.find("#items");
    if (list.ariaBusy) this.rows.clear();
    list.ariaBusy = null;
    this.rows.draw(items.map((item) => [idOf(item), item]));
    this.next = next;
    this.drawControls();
    this.explainEmptiness();
    this.place.keepScroll();
  }

  drawControls() {
    const [more, first] = [this.find("#more"), this.find("#first")];
    setText(more, this.place.number("more") + 1 < MOST_PAGES ? "Show more" : "Next page");
    more.hidden = !this.next;
    first.hidden = !this.place.get("after");
    more.parentElement.hidden = more.hidden && first.hidden;
    this.find("#delete-matching").disabled = !Object.keys(this.filter()).length;
  }

  explainEmptiness() {
    const empty = this.find("#no-items");
    if (this.next) ui.showEmpty(empty, "None so far", "There are more keys to look through.");
    else if (this.place.get("after")) ui.showEmpty(empty, "No more items", "This is the end.");
    else if (Object.keys(this.filter()).length) {
      ui.showEmpty(empty, "No item matches", "Try a shorter prefix or another state.");
    } else {
      const route = ui.apiUrl(`${this.path}/items`).pathname;
      ui.showEmpty(empty, "The queue is empty", `Put items in it with POST ${route}.`);
    }
  }
}
