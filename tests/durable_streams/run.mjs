// Runs one of the uses, and prints its result: node run.mjs NAME OPTIONS_AS_JSON
import * as uses from "./uses.mjs";

const [name, options] = process.argv.slice(2);
console.log(JSON.stringify(await uses[name](JSON.parse(options))));
