// What the client exports. `make` bundles this folder into one file, nginx/www/tidings.js.

import { Follower } from "./follower.js";
import { absolute, requestOnce, retrying, writing } from "./request.js";
import { withOwnTokens } from "./tokens.js";

/** @import * as api from "./api.js" */

export { connect } from "./connection.js";
export { TidingsError } from "./errors.js";

/** @type {typeof api.follow} */
export function follow(url, options) {
  const follower = new Follower(absolute(url), withOwnTokens(options), options);
  follower.run();
  return () => follower.stop();
}

/** @type {typeof api.append} */
export async function append(url, body, options = {}) {
  return retrying(writing(absolute(url), "POST", body, withOwnTokens(options)), options);
}

/** @type {typeof api.request} */
export async function request(url, options = {}) {
  return requestOnce(absolute(url), withOwnTokens(options));
}
