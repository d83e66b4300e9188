const PASSING_STATUSES = [408, 429, 502, 503, 504];
const PROXY_REFUSALS = [407, 413];

/** An error answer. It is `final` if asking again is no use, which a proxy's page seldom shows. */
export class TidingsError extends Error {
  /** @param {number} status @param {any} problem @param {string | null} [retryAfter] The header. */
  constructor(status, problem, retryAfter) {
    super(problem?.detail ?? `Unexpected answer (HTTP ${status})`);
    this.name = "TidingsError";
    this.status = status;
    this.code = problem?.code;
    this.problem = problem;
    this.retryAfterMs = Number(problem?.pleaseWait ?? msUntil(retryAfter));
    const passing = PASSING_STATUSES.includes(status) || isEarly(this);
    this.final = PROXY_REFUSALS.includes(status) || (!!this.code && !passing);
  }
}

/** @param {string | null} [retryAfter] Seconds, or a date. */
const msUntil = (retryAfter) =>
  1000 * Number(retryAfter) || Math.max(Date.parse(`${retryAfter}`) - Date.now(), 0) || 0;

/** Whether it refuses a token that is not valid yet. @param {TidingsError} error */
export const isEarly = ({ status, problem }) => status === 401 && problem?.pleaseWait > 0;

/** A final 5xx can be mended, and is worth waiting out. @param {any} error */
export const isRefusal = (error) => error?.final && error.status < 500;

/** @param {any} error */
export const isRevoked = (error) => error?.code === "token_revoked";

/** @param {any} error */
export const isRateLimited = (error) => error?.code === "rate_limited";

/** Whether a failure shows that the request stored nothing. @param {any} error */
export const wasNotStored = (error) =>
  error?.status === 429 ||
  ["unavailable", "overloaded", "ECONNREFUSED"].includes(error?.code ?? error?.cause?.code);

/** @param {URL} url */
export const redirectedWrite = (url) =>
  clientError("redirected", `${url.origin} redirects writes to reads. Use the URL that it names`);

/** An error that the client finds by itself. @param {string} code @param {string} message */
export const clientError = (code, message) =>
  Object.assign(new Error(message), { code, final: true });

/** For an error that nobody else hears of. @param {unknown} error */
export const complain = (error) => (globalThis.reportError ?? console.error)(error);

/**
 * Calls a user's `onError`, whose own failure must not disturb the client.
 * @param {Function | undefined} onError @param {unknown} error @param {unknown[]} more
 */
export async function notify(onError, error, ...more) {
  try {
    await (onError ? onError(error, ...more) : complain(error));
  } catch (failure) {
    complain(failure);
  }
}

export const ignore = () => undefined;
