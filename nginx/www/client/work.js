// Consumes a queue. tidings.js loads this on the first call of work().

import { append, internals, request } from "../tidings.js";

/** @import * as api from "./api.js" */

const { backoff, complain, pause } = internals;

const LEASE_MS = 30_000;
const WAIT_MS = 25_000;
const RENEWALS_PER_LEASE = 3;
const MAX_JOBS = 1000; // As many leases as one request takes.
const MAX_ERROR_LENGTH = 4096;

/**
 * @param {URL} queue With a slash at its end. @param {api.Job} job
 * @param {api.Options & api.WorkOptions} options
 * @param {AbortSignal} closed Stops the running jobs too, which `options.signal` does not.
 */
export async function run(queue, job, options, closed) {
  const { jobs = 1, signal } = options;
  if (!Number.isInteger(jobs) || jobs < 1 || jobs > MAX_JOBS) {
    throw new RangeError(`jobs must be a whole number from 1 to ${MAX_JOBS}, not ${jobs}`);
  }
  if (typeof job !== "function") throw new TypeError("work() needs a function to run");
  const consumer = new Consumer(queue, job, options);
  const [claiming, renewing] = [new AbortController(), new AbortController()];
  const stopClaiming = () => claiming.abort();
  signal?.addEventListener("abort", stopClaiming);
  closed.addEventListener("abort", () => {
    stopClaiming();
    for (const lease of consumer.leases.keys()) lease.end("The connection was closed");
  });
  if (signal?.aborted || closed.aborted) stopClaiming();
  consumer.renewLeases(renewing.signal);
  try {
    await consumer.claimItems(jobs, claiming.signal);
  } finally {
    await Promise.all(consumer.leases.values());
    renewing.abort();
    signal?.removeEventListener("abort", stopClaiming);
  }
}

/** An item that is being worked on. */
class Lease {
  life = new AbortController();
  timer = 0;
  deleted = false;

  /** @param {api.Item} item */
  constructor(item) {
    this.item = item;
  }

  /** After this long, another consumer may have the item. @param {number} ms */
  lastsFor(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end("The lease could not be renewed"), ms);
  }

  /** @param {string} reason */
  end(reason) {
    this.life.abort(new Error(reason));
  }
}

class Consumer {
  /** @type {Map<Lease, Promise<void>>} With the end of each one's job. */
  leases = new Map();
  onRoom = () => {};

  /** @param {URL} queue @param {api.Job} job @param {api.Options & api.WorkOptions} options */
  constructor(queue, job, options) {
    this.queue = queue;
    this.job = job;
    this.options = options;
    this.leaseMs = options.leaseMs ?? LEASE_MS;
  }

  /** @param {number} jobs @param {AbortSignal} signal */
  async claimItems(jobs, signal) {
    const { leaseMs, leases } = this;
    for (let failures = 0; !signal.aborted; ) {
      if (leases.size === jobs) await new Promise((resolve) => (this.onRoom = () => resolve(0)));
      const body = {
        max: jobs - leases.size,
        leaseMs,
        waitMs: WAIT_MS,
        holder: this.options.holder,
      };
      try {
        const { items } = await this.post("claim", body, signal);
        for (const item of items) this.start(new Lease(item));
        failures = 0;
      } catch (/** @type {any} */ error) {
        if (signal.aborted) return;
        if (error?.final) throw error;
        this.report(error);
        await pause(backoff(failures++, error), signal);
      }
    }
  }

  /** @param {Lease} lease */
  start(lease) {
    lease.lastsFor(this.leaseMs);
    // Not at once: the job may close the connection, which must find its lease here.
    const ending = Promise.resolve()
      .then(() => this.workOn(lease))
      .catch((error) => this.report(error, lease.item))
      .then(() => {
        clearTimeout(lease.timer);
        this.leases.delete(lease);
        this.onRoom();
      });
    this.leases.set(lease, ending);
  }

  /** A job that is told to stop may return early, so it is not done. @param {Lease} lease */
  async workOn(lease) {
    const { job } = this;
    const { signal } = lease.life;
    try {
      const output = await job(lease.item, { signal });
      signal.throwIfAborted();
      await this.finish(lease, "ack", output === undefined ? {} : { outputs: [output] });
    } catch (error) {
      if (lease.deleted) return this.finish(lease, "ack", {});
      if (signal.aborted) return this.finish(lease, "retry", { release: true });
      this.report(error, lease.item);
      const text = error instanceof Error ? error.message : String(error);
      await this.finish(lease, "retry", { error: text.slice(0, MAX_ERROR_LENGTH) });
    }
  }

  /**
   * Tries for as long as the lease could last.
   * @param {Lease} lease @param {string} route @param {object} fields
   */
  async finish({ item }, route, fields) {
    const options = { token: this.options.token, signal: AbortSignal.timeout(this.leaseMs) };
    await append(new URL(route, this.queue), { leases: [item.lease], ...fields }, options);
  }

  /** @param {AbortSignal} signal */
  async renewLeases(signal) {
    while (!signal.aborted) {
      await pause(this.leaseMs / RENEWALS_PER_LEASE, signal);
      const leases = [...this.leases.keys()];
      if (!leases.length) continue;
      await this.renew(leases, signal).catch((error) => signal.aborted || this.report(error));
    }
  }

  /** @param {Lease[]} leases @param {AbortSignal} signal */
  async renew(leases, signal) {
    const body = { leases: leases.map(({ item }) => item.lease), leaseMs: this.leaseMs };
    const sent = performance.now();
    const { results, deleted = [] } = await this.post("extend", body, signal);
    for (const [index, lease] of leases.entries()) {
      if (!this.leases.has(lease)) continue;
      lease.deleted = deleted.includes(lease.item.lease);
      if (lease.deleted) lease.end("The key was deleted");
      else if (results[index] === "lost") lease.end("The lease was lost");
      else lease.lastsFor(sent + this.leaseMs - performance.now());
    }
  }

  /** @param {string} route @param {object} body @param {AbortSignal} signal */
  post(route, body, signal) {
    const { token, reviver } = this.options;
    return request(new URL(route, this.queue), { token, reviver, method: "POST", body, signal });
  }

  /** @param {unknown} error @param {api.Item} [item] */
  report(error, item) {
    const { onError = complain } = this.options;
    Promise.resolve()
      .then(() => onError(error, item))
      .catch(complain);
  }
}
