// A board's state: its keys in order, read again whenever the board has moved on.

import * as ui from "../ui.js";
import { call } from "./api.js";
import { counted, number } from "./format.js";
import { JsonRow } from "./json.js";
import { Rows, setText } from "./rows.js";

const KEYS_SHOWN = 100;

export class State {
  /** @type {Map<string, unknown>} */
  values = new Map();
  loaded = false;
  /** The board's cursor, as last heard and as it was when the state was read. */
  cursors = { heard: "", read: "" };

  /**
   * @param {HTMLElement} page @param {import("./api.js").View} view
   * @param {string} path @param {() => void} onLoad
   */
  constructor(page, { place, watch }, path, onLoad) {
    /** @param {string} selector */
    this.find = (selector) => ui.find(selector, page);
    this.place = place;
    this.rows = new Rows(this.find("#state"), (key) => this.row(key));
    const filter = this.find("#state-filter input");
    filter.value = place.get("keys");
    filter.oninput = () => {
      place.set({ keys: filter.value, key: "" });
      this.rows.clear();
      this.draw();
    };
    this.find("#state").addEventListener("toggle", () => this.noteOpenKey(), { capture: true });
    watch.repeat(async ({ signal }) => {
      if (this.loaded && this.cursors.heard === this.cursors.read) return;
      const { state, cursor } = await call(`${path}/state`, { signal });
      this.values = new Map(Object.entries(state));
      this.cursors.read = cursor;
      this.loaded = true;
      this.draw();
      place.keepScroll(this.find("#state"), "stateY");
      onLoad();
    });
  }

  /** @param {{cursor: string}} info What the server says of the board. */
  hear({ cursor }) {
    this.cursors.heard = cursor;
  }

  noteOpenKey() {
    const [key] = [...this.rows.byId].find(([, row]) => row.details.open) ?? [];
    this.place.set({ key });
    this.draw();
  }

  /** @param {string} key */
  row(key) {
    const row = new JsonRow("key", ui.element("bdi", { className: "seq" }, key));
    row.details.open = key === this.place.get("key");
    return row;
  }

  draw() {
    const filter = this.place.get("keys").toLowerCase();
    const matches = [...this.values.keys()].filter((key) => key.toLowerCase().includes(filter));
    const shown = new Set(matches.sort().slice(0, KEYS_SHOWN));
    const open = this.place.get("key");
    if (open) shown.add(open);
    // In the API too, a key that is gone has the value null.
    this.rows.draw([...shown].sort().map((key) => [key, this.values.get(key) ?? null]));

    const { size } = this.values;
    const part = shown.size < size ? `${number(shown.size)} of ` : "";
    setText(this.find("#state-size"), size ? `${part}${counted(size, "key")}` : "");
    this.find("#state-filter").hidden = !size && !filter;
    setText(this.find("#no-state"), size ? "No key matches." : "This board has no state.");
  }
}
