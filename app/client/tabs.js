// Over HTTP/1.1, a browser gives all tabs of a site six connections. So only the followers last
// looked at hold one. The others make plain polls, and hear from the holders when there is news.
//
// The list of holders is in localStorage, as Web Locks need HTTPS. A dead tab's entry just gets
// pushed out.

import { randomId } from "./json.js";

const SLOTS = 3;
const HOLDERS = "tidings:holders";
const NEWS = "tidings:news";

/** Whether a follower has a slot. It takes a free one. @param {string} id @param {boolean} evict */
export function takeSlot(id, evict) {
  const ids = holders();
  if (evict || (ids.length < SLOTS && !ids.includes(id))) {
    share(HOLDERS, [id, ...ids.filter((other) => other !== id)].slice(0, SLOTS).join(" "));
  }
  return holders().includes(id);
}

/** @param {string} id */
export function freeSlot(id) {
  if (holders().includes(id)) share(HOLDERS, holders().join(" ").replace(id, ""));
}

/** @param {string} topic */
export const announce = (topic) => share(NEWS, `${topic} ${randomId()}`);

/** @param {StorageEvent} event */
export const changesSlots = ({ key }) => key === HOLDERS;

/** @param {StorageEvent} event @param {string} topic */
export const isNewsOf = ({ key, newValue }, topic) =>
  key === NEWS && !!newValue?.startsWith(`${topic} `);

/** @returns {string[]} */
function holders() {
  try {
    return localStorage.getItem(HOLDERS)?.match(/\S+/g) ?? [];
  } catch {
    return [];
  }
}

/** @param {string} key @param {string} newValue */
function share(key, newValue) {
  try {
    localStorage.setItem(key, newValue);
    dispatchEvent(new StorageEvent("storage", { key, newValue })); // For this tab's followers.
  } catch {
    // Without storage nobody holds, and plain polls keep the page live.
  }
}
