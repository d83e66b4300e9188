// Follows the query's `url` and records in `seen` what the client tells the page. The URL is the
// same after a reload, as it is in a page that a cache serves.

import * as tidings from "/tidings.js";

const query = new URLSearchParams(location.search);
const seen = { events: [], states: [], reloads: [], statuses: [], errors: [], tokensAsked: 0 };
const got = new BroadcastChannel("got");
const options = {
  stream: query.has("stream") || undefined,
  onEvent({ data }) {
    seen.events.push(data.n);
    got.postMessage({ hidden: document.hidden });
    if (data.poison) throw new Error("the page's own bug");
  },
  onState: (state) => seen.states.push(state),
  onStatus(status, error) {
    seen.statuses.push((seen.status = status));
    if (error) seen.errors.push(error.code ?? error.status ?? error.message);
  },
};
if (query.has("onReload")) options.onReload = (loss) => seen.reloads.push(loss);
if (query.has("askForTokens")) {
  options.token = () => {
    seen.tokensAsked++;
    return new Promise((resolve) => (window.giveToken = resolve));
  };
}

// What other tabs have got.
seen.otherTabs = [];
got.onmessage = ({ data }) => seen.otherTabs.push(data);

// Every request that the client makes, as it makes it.
seen.requests = [];
const realFetch = fetch;
window.fetch = (url, init) => {
  seen.requests.push({ url: String(url), at: performance.now() });
  return realFetch(url, init);
};

seen.loads = sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1;
addEventListener("pageshow", (event) => (seen.restored = event.persisted));
Object.assign(window, { tidings, seen, options });
if (query.has("url")) window.stopFollowing = tidings.follow(query.get("url"), options);
