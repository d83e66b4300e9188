// Takes over the time of a page or of a Node script, so that a slow machine changes nothing in it.
//
// Pauses, which are timers under 10 s, pass quickly, but only while no answer is on its way: the
// server always seems prompt. Longer timers are deadlines, which only advance() brings nearer.

globalThis.clock = (() => {
  const DEADLINE_MS = 10_000;
  const [TICK_MS, STEP_MS] = [20, 100]; // Each real tick passes a step at most.
  const NEVER_MS = 2 ** 31 - 1;

  const { setTimeout, setInterval, clearInterval, fetch } = globalThis;
  const timers = new Map();
  const unanswered = new Set();
  let elapsed = 0;

  function start(callback, delay, args, repeats) {
    const id = setInterval(() => {}, NEVER_MS); // As a real timer would, it keeps Node running.
    timers.set(id, { id, delay, left: delay, repeats, run: () => callback(...args) });
    return id;
  }

  function clear(id) {
    timers.delete(id);
    clearInterval(id);
  }

  /** Moves the time by `ms` at most, to the first of these timers, and runs that if it is due. */
  function step(ms, among) {
    const first = among.sort((a, b) => a.left - b.left)[0];
    const passed = Math.min(ms, first?.left ?? ms);
    elapsed += passed;
    for (const timer of among) timer.left -= passed;
    if (first?.left !== 0) return passed;
    if (first.repeats) first.left = first.delay;
    else clear(first.id);
    first.run();
    return passed;
  }

  function pass(ms, which) {
    const chosen = () => [...timers.values()].filter(which);
    while (ms > 0 || chosen().some(({ left }) => !left)) ms -= step(ms, chosen());
  }

  const isPause = ({ delay }) => delay < DEADLINE_MS;
  const isHeld = (url, body) => /\/stream\b|waitMs(=|":)\d\d/.test(`${url} ${body}`);
  const isForNode = () => new Error().stack.split("\n")[3]?.includes("node:internal");

  const clock = {
    isRunning: true,
    isQuiet: () => !unanswered.size,
    /** The whole lengths of the timeouts that are set. */
    timeouts: () => [...timers.values()].filter((one) => !one.repeats).map((one) => one.delay),
    advance: (ms) => pass(ms, () => true),
    /** The client aborts a request's signal as soon as it has read the answer. */
    awaitAnswer(url, { signal, body } = {}) {
      if (signal?.aborted !== false || isHeld(url, body)) return;
      unanswered.add(signal);
      signal.addEventListener("abort", () => unanswered.delete(signal));
    },
  };

  setInterval(() => {
    if (!clock.isRunning || !clock.isQuiet()) return;
    const lefts = [...timers.values()].filter(isPause).map(({ left }) => left);
    pass(Math.min(STEP_MS, ...lefts), isPause);
  }, TICK_MS).unref?.();

  for (const source of [Date, performance]) {
    const origin = Math.ceil(source.now()); // Sums of fractions could fall short of a deadline.
    // In Node 18, performance.now cannot be assigned to.
    Object.defineProperty(source, "now", { value: () => origin + elapsed, writable: true });
  }
  Object.assign(globalThis, {
    setTimeout: (callback, ms, ...args) =>
      ms >= 1 && !isForNode()
        ? start(callback, Math.round(ms), args, false)
        : setTimeout(callback, ms, ...args),
    setInterval: (callback, ms, ...args) => start(callback, Math.ceil(ms) || 1, args, true),
    clearTimeout: clear,
    clearInterval: clear,
    fetch: (url, options) => (clock.awaitAnswer(url, options), fetch(url, options)),
  });
  return clock;
})();
