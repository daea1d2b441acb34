// The program `node verify.mjs`.

import process from "node:process";
import { NoVerdict } from "../format/faults.ts";
import { visible } from "../verdict/words.ts";
import { verify } from "../verify.ts";
import { readOptions, USAGE } from "./options.ts";
import { asciiJson, reportLines, verdictLines } from "./text.ts";

async function main(): Promise<number> {
  const options = readOptions(process.argv.slice(2));
  if (options === undefined) {
    console.log(USAGE);
    return 0;
  }
  const outcome = await verify(options.request);
  if (outcome.kind === "none") throw new NoVerdict(outcome.reason);
  const isLedger = outcome.kind === "ledger";
  const lines = isLedger
    ? reportLines(outcome.report)
    : verdictLines(outcome.verdict, outcome.exitCode === 1);
  console.log(
    "%s",
    options.json ? asciiJson(isLedger ? outcome.report : outcome.verdict) : lines.map(visible).join("\n"),
  );
  return outcome.exitCode;
}

// Node's own exit code for an error is 1, which here would claim a violation.
process.exitCode = await main().catch((error) => {
  console.error(
    "%s",
    visible(error instanceof NoVerdict ? error.message : `No verdict: the verifier failed with ${error}`),
  );
  return 2;
});
