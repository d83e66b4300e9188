// node queues.mjs PRODUCT ADDRESS QUEUE WAY < items.json
//
// One program for two products' own packages: `tidings` at a URL, or `bullmq` at a Redis port.
// Prints the seconds that were measured, the items as they were delivered, and how many remain.
import process from "node:process";
import { json } from "node:stream/consumers";
import { Queue, Worker } from "bullmq";
import { connect, request } from "./tidings.mjs";

const [BATCH, LOOPS, WARM_UP_ITEMS] = [100, 64, 5000];
const [product, address, queueName, way] = process.argv.slice(2);

/** Each `work` resolves once the server has been told of `count` finished jobs. */
const PRODUCTS = {
  async tidings(name) {
    const live = connect({ url: address });
    const counts = () => request(`${address}/queues/${name}`);
    const stopping = new AbortController();
    let working;
    return {
      put: (item) => live.put(name, item),
      putAll: (items) => live.put(name, items),
      async work(jobs, count, onItem) {
        let left = count;
        await new Promise((resolve, onError) => {
          const job = async ({ key, value }) => void (onItem({ key, value }), --left || resolve());
          working = live.work(name, job, { jobs, onError, signal: stopping.signal }).catch(onError);
        });
        while ((await counts()).acked < count);
      },
      async close() {
        stopping.abort();
        await working;
        const { ready, leased, delayed, dead } = await counts();
        return ready + leased + delayed + dead;
      },
    };
  },

  async bullmq(name, jobs) {
    const connection = { host: "127.0.0.1", port: Number(address) };
    const optionsOf = ({ key }) => ({ deduplication: { id: key }, removeOnComplete: true });
    let deliver;
    const queue = new Queue(name, { connection });
    const options = { connection, concurrency: jobs, autorun: false };
    const worker = new Worker(name, async (job) => void deliver(job.data), options);
    await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
    return {
      put: (item) => queue.add("index", item, optionsOf(item)),
      putAll: (items) =>
        queue.addBulk(items.map((data) => ({ name: "index", data, opts: optionsOf(data) }))),
      work: (_, count, onItem) =>
        new Promise((resolve, reject) => {
          deliver = onItem;
          worker.on("completed", () => --count || resolve());
          worker.on("error", reject);
          worker.run().catch(reject);
        }),
      async close() {
        const left = await queue.count();
        await Promise.all([worker.close(), queue.close()]);
        return left;
      },
    };
  },
};

async function putEach(queue, items) {
  for (const item of items) await queue.put(item);
}

/** Each does the part that is measured, and may give a function that does the rest. */
const WAYS = {
  async batches(queue, items, work) {
    for (let first = 0; first < items.length; first += BATCH) {
      await queue.putAll(items.slice(first, first + BATCH));
    }
    await work();
  },
  async loops(queue, items, work) {
    const remaining = items.values();
    await Promise.all([work(), ...Array.from({ length: LOOPS }, () => putEach(queue, remaining))]);
  },
  async serial(queue, items, work) {
    await putEach(queue, items);
    return work;
  },
};

/** Gives a function that finishes the run, and gives its results. */
async function measure(name, items) {
  const [jobs, delivered] = [way === "batches" ? BATCH : LOOPS, []];
  const queue = await PRODUCTS[product](name, jobs);
  const work = () => queue.work(jobs, items.length, (item) => delivered.push(item));
  const started = performance.now();
  const rest = await WAYS[way](queue, items, work);
  const seconds = (performance.now() - started) / 1000;
  return async () => (await rest?.(), { seconds, delivered, left: await queue.close() });
}

const items = await json(process.stdin);
// Node compiles as it runs, and a real program has been running for a while.
const finishWarmUp = await measure(`${queueName}-warm-up`, items.slice(0, WARM_UP_ITEMS));
const finish = await measure(queueName, items);
const [results] = await Promise.all([finish(), finishWarmUp()]);
process.stdout.write(JSON.stringify(results));
