// A queue's history: the jobs that have finished, under a filter that the charts follow too.
//
// In the address: `finished`, a part of a key or a group, and `result`.

import * as ui from "../ui.js";
import { call, pathOf, withQuery } from "./api.js";
import { exactDuration, number, shortMoment } from "./format.js";
import { drawHistory } from "./history-charts.js";
import { keyLabel } from "./item.js";
import { LongList } from "./long-list.js";
import { linkTo } from "./place.js";
import { setCells, setText } from "./rows.js";

/** @typedef {import("./history-charts.js").Ending} Ending */

const MOST_READ = 10_000;

export class History {
  /** @type {Ending[]} Oldest first. */
  endings = [];
  /** @type {Ending[]} What the table is made from. */
  listed = [];
  kept = 0;

  /**
   * @param {HTMLElement} panel @param {import("./api.js").View} view
   * @param {(key: string) => void} showOutput
   */
  constructor(panel, { place, watch }, showOutput) {
    this.panel = panel;
    this.place = place;
    this.path = pathOf("boards", `${place.name}~`);
    const draw = () => this.draw();
    const make = (/** @type {string} */ _, /** @type {Ending} */ ending) => row(ending, showOutput);
    this.rows = new LongList(ui.find("tbody", panel), make, place, draw);
    place.bind(ui.find("form", panel), draw);
    ui.find(".raw", panel).href = linkTo("boards", `${place.name}~`);
    watch.follow(async ({ signal }) => {
      if (panel.hidden) return;
      await this.read(signal);
      draw();
    });
  }

  /** Reads only what is new. @param {AbortSignal} signal */
  async read(signal) {
    const { firstSeq, nextSeq, count } = await call(this.path, { signal });
    const first = Math.max(firstSeq, nextSeq - MOST_READ);
    let endings = this.endings.filter(({ seq }) => seq >= first);
    for (let more = true; more;) {
      const from = endings.at(-1)?.cursor ?? -MOST_READ;
      const { events, pleaseReload } = await call(withQuery(`${this.path}/events`, { from }), {
        signal,
      });
      // A busy queue has dropped what comes next. What was read stands, with no hole in it.
      if (pleaseReload && endings.at(-1) !== this.endings.at(-1)) break;
      endings = pleaseReload ? [] : [...endings, ...events];
      more = pleaseReload || (events.length > 0 && events.at(-1).seq < nextSeq - 1);
    }
    [this.endings, this.kept] = [endings, count];
  }

  /** New jobs would push away the rows that someone has scrolled or tabbed into. */
  updateListed() {
    const table = ui.find("table", this.panel);
    const isInUse = table.matches(":focus-within") || table.getBoundingClientRect().top < 0;
    if (!isInUse) this.listed = this.endings;
    ui.find(".held", this.panel).hidden = this.listed.at(-1) === this.endings.at(-1);
  }

  draw() {
    const [text, result] = [this.place.get("finished").toLowerCase(), this.place.get("result")];
    /** @param {Ending} ending */
    const matches = ({ data }) =>
      (!result || data.result === result) &&
      [keyLabel(data), data.group].some((name) => name?.toLowerCase().includes(text));
    const shown = this.endings.filter(matches);
    this.updateListed();
    const listed = this.listed.filter(matches).reverse();
    this.rows.draw(listed.map((ending) => [ending.cursor, ending]));
    for (const part of this.panel.querySelectorAll(".figures, .table")) {
      part.toggleAttribute("hidden", !shown.length);
    }
    if (shown.length) drawHistory(this.panel, shown);

    const part = `This is the latest ${number(MOST_READ)} of ${number(this.kept)}.`;
    setText(ui.find(".partial", this.panel), this.kept > MOST_READ ? part : "");
    const empty = ui.find(".empty", this.panel);
    empty.hidden = !!shown.length;
    if (this.endings.length) ui.showEmpty(empty, "No job matches", "Try less text, or any result.");
    else
      ui.showEmpty(
        empty,
        "No finished jobs",
        "The settings say how many are kept, for up to a day.",
      );
  }
}

/** @param {Ending} ending @param {(key: string) => void} showOutput */
function row({ time, data }, showOutput) {
  const element = ui.fromTemplate("ending");
  const { key, cut, group, result, attempts, waitedMs, ranMs, error } = data;
  const isDead = result === "dead";
  setCells(element, [
    keyLabel(data) + (cut ? "…" : ""),
    error,
    isDead ? "failed" : "done",
    shortMoment(time),
    exactDuration(ranMs),
    exactDuration(waitedMs),
    number(attempts),
    group ?? "",
  ]);
  ui.find(".status", element).classList.add(isDead ? "dead" : "ready");
  Object.assign(ui.find("button", element), {
    disabled: !key || !!cut,
    onclick: () => showOutput(key),
  });
  return { element, update() {} };
}
