// node bullmq.mjs REDIS_PORT QUEUE CLIENTS < items.json
//
// Adds the items 100 a call, deduplicated by key, and then works through them. If CLIENTS is not 0,
// that many add one item a call, while a worker of that concurrency takes them. Prints the seconds
// that this took, the items as they were delivered, and how many jobs remain.
import process from "node:process";
import { json } from "node:stream/consumers";
import { Queue, Worker } from "bullmq";

const BATCH = 100;
const WARM_UP_ITEMS = 5000;
const [port, queueName] = process.argv.slice(2);
const clients = Number(process.argv[4]);
const connection = { host: "127.0.0.1", port: Number(port) };

function workThrough(worker, count) {
    return new Promise((resolve, reject) => {
        let completed = 0;
        worker.on("completed", () => ++completed === count && resolve());
        worker.on("error", reject);
        worker.run().catch(reject);
    });
}

async function inBatches(queue, worker, jobs) {
    for (let first = 0; first < jobs.length; first += BATCH) {
        await queue.addBulk(jobs.slice(first, first + BATCH));
    }
    await workThrough(worker, jobs.length);
}

async function oneByOne(queue, worker, jobs) {
    const remaining = jobs.values();
    const addAll = async () => {
        for (const job of remaining) await queue.add(job.name, job.data, job.opts);
    };
    const producers = Array.from({ length: clients }, addAll);
    await Promise.all([workThrough(worker, jobs.length), ...producers]);
}

async function measure(name, items) {
    const jobs = items.map((item) => ({
        name: "index",
        data: item,
        opts: { deduplication: { id: item.key }, removeOnComplete: true },
    }));
    const delivered = [];
    const queue = new Queue(name, { connection });
    const worker = new Worker(name, async (job) => void delivered.push(job.data), {
        connection,
        concurrency: clients || BATCH,
        autorun: false,
    });
    await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

    const started = process.hrtime.bigint();
    await (clients ? oneByOne : inBatches)(queue, worker, jobs);
    const seconds = Number(process.hrtime.bigint() - started) / 1e9;

    const left = await queue.count();
    await Promise.all([worker.close(), queue.close()]);
    return { seconds, delivered, left };
}

const items = await json(process.stdin);
// Node compiles as it runs, and a real worker has been running for a while.
await measure(`${queueName}-warm-up`, items.slice(0, WARM_UP_ITEMS));
process.stdout.write(JSON.stringify(await measure(queueName, items)));
