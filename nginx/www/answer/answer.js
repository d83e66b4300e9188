// The page of the recipe "A long answer that survives a refresh". It keeps nothing: each load
// reads the board from its beginning.

import { follow, request } from "../tidings.js";

const board = new URLSearchParams(location.search).get("board");
const [answer, progress] = document.querySelectorAll("#answer, #progress");

/** @param {string} url */
async function show(url) {
  // A board that has vanished reads as an empty one, which would be followed for ever.
  const { finite } = await request(url);
  if (!finite) throw new Error("This answer has expired.");
  follow(`${url}/events`, {
    onEvent: ({ data }) => answer.append(data.text),
    onEnd: () => (progress.textContent = "Done."),
    onStatus(status, error) {
      if (status === "live") progress.textContent = "Writing…";
      else if (error) progress.textContent = status === "stopped" ? error.message : "Reconnecting…";
    },
  });
}

if (board) {
  progress.textContent = "Loading…";
  show(`../boards/${encodeURIComponent(board)}`).catch((error) => {
    progress.textContent = error.message;
  });
}
