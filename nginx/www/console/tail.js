// A board's events: the latest as they arrive, or, when paused, a page of them that stands still.
//
// It is paused when the address has `to`. It then shows the events from `from` up to before `to`.

import { follow } from "../tidings.js";
import { currentToken } from "../token.js";
import * as ui from "../ui.js";
import { call, withQuery } from "./api.js";
import { number } from "./format.js";
import { JsonRow } from "./json.js";
import { setText } from "./rows.js";

/** @typedef {import("../tidings.js").BoardEvent & {by?: string}} BoardEvent */

const PAGE_SIZE = 50;

export class Tail {
  info = { firstSeq: 0, nextSeq: 0, closed: false };
  /** After the newest event shown; empty when the list has to be filled afresh. */
  cursor = "";
  /** Whether the list has what the address asks for. */
  loaded = false;
  ended = false;

  /**
   * @param {HTMLElement} page @param {import("./api.js").View} view
   * @param {string} path @param {() => void} onLoad
   */
  constructor(page, { place, watch }, path, onLoad) {
    /** @param {string} selector */
    this.find = (selector) => ui.find(selector, page);
    /** @type {HTMLElement} */
    this.list = this.find("#events");
    this.place = place;
    this.path = `${path}/events`;
    this.onLoad = onLoad;
    this.restart = watch.repeat((round) => (this.paused ? this.read(round) : this.follow(round)));
    this.list.addEventListener("toggle", () => this.noteOpenEvent(), { capture: true });
    this.find("#pause-events").onclick = () => (this.paused ? this.show() : this.pause());
    this.find("#older").onclick = () => this.showBefore(this.range().from);
    this.find("#newer").onclick = () => this.showBefore(this.range().to + PAGE_SIZE);
    this.find("#go-to").onsubmit = (/** @type {Event} */ submit) => {
      submit.preventDefault();
      const seq = this.find("#go-to input").valueAsNumber;
      this.showBefore(seq + 1, seq);
    };
    this.drawControls();
  }

  get paused() {
    return !!this.place.get("to");
  }

  /** @param {any} info What the server says of the board. */
  hear(info) {
    this.info = info;
    // A closed board can be deleted, and its name used again.
    if (this.ended && !info.closed && !this.paused) this.show();
    this.drawControls();
  }

  /** The numbers of the events that are shown, or that the address asks for. */
  range() {
    if (this.paused) {
      const to = this.place.number("to");
      return { from: Math.max(this.place.number("from"), to - ui.EVENTS_SHOWN), to };
    }
    const seqs = Array.from(this.list.querySelectorAll("[data-seq]"), seqOf);
    const to = seqs.length ? seqs[0] + 1 : this.info.nextSeq;
    return { from: Math.min(to, ...seqs), to };
  }

  pause() {
    this.place.set(this.range());
    this.restart();
    this.drawControls();
  }

  /** An event that is being read must not scroll away. */
  noteOpenEvent() {
    const open = this.list.querySelector("[data-seq]:has([open])");
    this.place.set({ event: open ? seqOf(open) : "" });
    if (open && !this.paused) this.pause();
  }

  /** @param {number} end @param {number} [event] The one to open. */
  showBefore(end, event) {
    const to = Math.min(end, this.info.nextSeq);
    this.show(Math.max(0, to - PAGE_SIZE), to, event);
  }

  /**
   * With no numbers, follows the board again.
   * @param {number} [from] @param {number} [to] @param {number} [event]
   */
  show(from, to, event) {
    this.place.set({ from, to, event });
    this.cursor = "";
    this.loaded = this.ended = false;
    this.restart();
    this.drawControls();
  }

  /**
   * Runs until the board ends or the round does. Failures are the watch's to retry.
   * @param {import("./watch.js").Round} round @returns {Promise<void>}
   */
  follow({ signal, works }) {
    if (this.ended) return Promise.resolve();
    if (!this.cursor) this.clear();
    const url = ui.apiUrl(withQuery(this.path, { from: this.cursor || -PAGE_SIZE }));
    return new Promise((resolve, reject) => {
      const stop = follow(url, {
        token: currentToken(),
        signal,
        reviver: ui.keepDigits,
        onEvent: (event) => {
          this.cursor = event.cursor;
          ui.addRow(this.list, this.row(event));
        },
        onErase: (_, notice) => {
          this.cursor = notice.cursor;
          ui.showErasure(this.list, notice);
        },
        onReload: ({ reason }) => {
          this.cursor = "";
          const gap = `Events were missed (${reason}).`;
          ui.addRow(this.list, ui.element("li", { className: "gap" }, gap));
        },
        onEnd: () => {
          this.ended = true;
          this.finishLoading("No events", "The board was closed without any.");
        },
        onStatus: (status, error) => {
          if (error) {
            reject(error);
            stop();
          } else if (status === "stopped") resolve();
          else if (status === "live") {
            works();
            this.finishLoading("No recent events", "New ones appear here as they are posted.");
          }
        },
      });
    });
  }

  /** @param {import("./watch.js").Round} round */
  async read({ signal }) {
    if (this.loaded) return;
    const { from, to } = this.range();
    const events = await readEvents(this.path, from, to, signal);
    this.clear();
    this.list.append(...events.reverse().map((event) => this.row(event)));
    this.finishLoading("No events here", "The board does not keep events with these numbers.");
  }

  clear() {
    this.list.replaceChildren();
    this.list.scrollTop = 0;
    this.find("#no-events").textContent = "Loading…";
  }

  /** @param {string} title @param {string} advice Both for when there is nothing to show. */
  finishLoading(title, advice) {
    ui.showEmpty(this.find("#no-events"), title, advice);
    this.loaded = true;
    this.drawControls();
    this.place.keepScroll(this.list, "eventsY");
    this.onLoad();
  }

  /** @param {BoardEvent} event */
  row(event) {
    if (event.erased || event.erases !== undefined) return ui.erasureRow(event);
    const { seq, time, by, data } = event;
    const author = by === undefined ? "" : ui.element("bdi", {}, `by ${by}`);
    const row = new JsonRow("event", ...ui.eventHeading(seq, time), author);
    row.update(data);
    row.element.dataset.seq = String(seq);
    row.details.open = this.paused && this.place.get("event") === String(seq);
    return row.element;
  }

  drawControls() {
    const { from, to } = this.range();
    const newer = this.info.nextSeq - to;
    const badge = this.find("#paused");
    badge.hidden = !this.paused;
    setText(badge, newer > 0 ? `Paused · ${number(newer)} newer` : "Paused");
    setText(this.find("#pause-events"), this.paused ? "Resume" : "Pause");
    const { firstSeq, nextSeq } = this.info;
    // The events can arrive before the board's numbers, which say where a page may end.
    this.find("#older").disabled = from <= firstSeq || !nextSeq;
    this.find("#newer").disabled = !this.paused || newer <= 0;
    Object.assign(this.find("#go-to input"), { min: firstSeq, max: nextSeq - 1 });
  }
}

/** @param {Element} row */
const seqOf = (row) => Number(row.getAttribute("data-seq"));

/**
 * Those that the board still keeps. A reply has a limited size, so it may take several.
 * @param {string} path @param {number} from @param {number} to @param {AbortSignal} signal
 */
async function readEvents(path, from, to, signal) {
  /** @type {BoardEvent[]} */
  const events = [];
  for (let next = from; next < to; ) {
    const limit = to - next;
    let reply = await call(withQuery(path, { from: next, limit }), { signal });
    if (reply.reason === "expired") reply = await call(withQuery(path, { limit }), { signal });
    /** @type {BoardEvent[]} */
    const given = reply.events ?? [];
    const wanted = given.filter(({ seq }) => seq >= next && seq < to);
    events.push(...wanted);
    next = (wanted.at(-1)?.seq ?? to) + 1;
  }
  return events;
}
