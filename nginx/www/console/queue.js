// The console's view of one queue: its counts, a chart of its depth, its items and its settings.

import * as ui from "../ui.js";
import { Actions } from "./actions.js";
import { call, pathOf } from "./api.js";
import { Chart } from "./chart.js";
import { counted, duration, number } from "./format.js";
import { Items } from "./items.js";
import { prepareOutput } from "./output.js";
import { setText } from "./rows.js";
import { prepareSettings } from "./settings.js";

const STATES = ["ready", "delayed", "leased", "dead"];

/** @param {import("./api.js").View} view */
export function showQueue(view) {
  const { root, place, watch } = view;
  const page = ui.fromTemplate("queue");
  root.replaceChildren(page);
  const path = pathOf("queues", place.name);
  /** @type {any} */
  let counts;
  const recount = watch.pulse(async ({ signal }) => {
    counts = await call(path, { signal });
    drawCounts(page, counts);
    chart.add(counts.ready + counts.delayed + counts.leased);
    items.hear(counts);
  });
  const actions = new Actions(view, () => {
    recount();
    items.reload();
    watch.refresh();
  });
  const chart = new Chart(ui.find("#chart", page));
  const showOutput = prepareOutput(ui.find("#output", page), view, path);
  const items = new Items(page, view, actions, showOutput);
  prepareSettings(ui.find("#settings", page), view, actions);

  const total = () => STATES.reduce((sum, state) => sum + counts[state], 0);
  ui.find("#pause-queue", page).onclick = () => actions.pause(true);
  ui.find("#resume-queue", page).onclick = () => actions.pause(false);
  ui.find("#delete-queue", page).onclick = () => actions.deleteQueue(counts && total());
  ui.find("#redrive-all", page).onclick = () => actions.redriveAll();
}

/** @param {HTMLElement} page @param {any} counts */
function drawCounts(page, counts) {
  /** @param {string} selector @param {string} text */
  const write = (selector, text) => setText(ui.find(selector, page), text);
  for (const state of STATES) write(`#${state}`, number(counts[state]));
  const { oldestAgeMs, oldestLeaseMs, puts, coalesced, acked, dead, paused } = counts;
  write("#oldest", oldestAgeMs ? duration(oldestAgeMs) : "–");
  write("#oldest-lease", oldestLeaseMs ? duration(oldestLeaseMs) : "–");
  const totals = [counted(puts, "put"), `${number(coalesced)} coalesced`];
  write("#totals", [...totals, `${number(acked)} acknowledged`].join(" · "));
  ui.find("#redrive-all", page).disabled = !dead;
  ui.find("#pause-queue", page).disabled = !!paused;
  ui.find("#queue-paused", page).hidden = !paused;
}
