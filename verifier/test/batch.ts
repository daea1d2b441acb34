// Runs many command lines of `verify.mjs` in one process, for tests/interop/two_verifiers.py.
// Each line of standard input is `[folder, arguments]`, and is answered by one line with the outcome.

import process from "node:process";
import { createInterface } from "node:readline";
import { readOptions } from "../src/node/options.ts";
import { verify } from "../src/verify.ts";

for await (const line of createInterface({ input: process.stdin })) {
  const [folder, args] = JSON.parse(line);
  process.chdir(folder);
  const options = readOptions(args);
  console.log("%s", JSON.stringify(options && (await verify(options.request))));
}
