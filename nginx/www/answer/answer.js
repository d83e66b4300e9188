// The page of the recipe "A long answer that survives a refresh". It keeps nothing: each load
// reads the job's log from its beginning.

import { connect } from "../tidings.js";
import { explain, find, showNotice } from "../ui.js";

const QUEUE = "answers";
const ENDINGS = {
  done: "Done.",
  dead: "This answer failed, and will not be tried again.",
  deleted: "Cancelled.",
  gone: "This answer has expired, or never was.",
};

const live = connect();
const [answer, progress] = [find("#answer"), find("#progress")];
const [cancel, problem] = [find("#cancel"), find("#problem")];
let stage = "Waiting for a worker…";

/** @param {string} text */
function showStage(text) {
  progress.textContent = stage = text;
}

/** @param {string} text */
function showEnd(text) {
  showStage(text);
  showNotice(problem);
  cancel.hidden = true;
}

/** @param {string} key */
function show(key) {
  progress.textContent = "Loading…";
  live.watch(QUEUE, key, {
    mustExist: true, // The put came before this address, so a missing log has expired.
    onStart({ attempt }) {
      answer.replaceChildren();
      showStage(attempt > 1 ? `Writing, attempt ${attempt}…` : "Writing…");
    },
    // The recipe's worker logs `text`, and the example script a word on each `line`.
    onEvent: ({ data }) => answer.append(data.text ?? `${data.line} `),
    onRetry: () => showStage("The answer broke off. Waiting for another attempt…"),
    onEnd: ({ state, truncated }) =>
      showEnd(ENDINGS[state] + (truncated ? " Part of it could not be kept." : "")),
    onStatus(status) {
      if (status === "reconnecting") progress.textContent = "Reconnecting…";
      if (status !== "live") return;
      showStage(stage);
      cancel.hidden = false;
    },
    onError: (error) => showEnd(explain(error)),
  });
}

/** With tokens, this is the backend's to do, since it needs `manage`. @param {string} key */
async function cancelJob(key) {
  cancel.disabled = true;
  showNotice(problem);
  try {
    await live.deleteItem(QUEUE, key, { signal: AbortSignal.timeout(5000) });
  } catch (error) {
    if (!cancel.hidden) showNotice(problem, `It may not be cancelled. ${explain(error)}`);
    cancel.disabled = false;
  }
}

const key = new URLSearchParams(location.search).get("key");
if (key) {
  cancel.onclick = () => cancelJob(key);
  show(key);
}
