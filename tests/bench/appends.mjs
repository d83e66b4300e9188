// node appends.mjs PRODUCT URL BOARD COUNT EVENT
//
// 64 loops that each await one append. Nchan is posted to through the same client's `request`.
// Prints the seconds that COUNT appends took, after as many again to warm up.
import process from "node:process";
import { connect, request } from "./tidings.mjs";

const LOOPS = 64;
const [product, url, board, count, text] = process.argv.slice(2);
const [live, body] = [connect({ url }), JSON.parse(text)];
const headers = { Accept: "text/json" };

const append = {
  Tidings: () => live.append(board, body),
  Nchan: () => request(`${url}/publish?id=${board}`, { method: "POST", headers, body }),
}[product];

async function measure() {
  let left = Number(count);
  const loop = async () => {
    while (left-- > 0) await append();
  };
  const started = performance.now();
  await Promise.all(Array.from({ length: LOOPS }, loop));
  return (performance.now() - started) / 1000;
}

await measure();
console.log(await measure());
