// The command line of `node verify.mjs`, which is that of `pfc verify`.

import { createReadStream } from "node:fs";
import { parseArgs } from "node:util";
import { NoVerdict } from "../format/faults.ts";
import type { Request, Source } from "../verify.ts";

export const USAGE = `Usage: node verify.mjs FILE [OPTIONS]

Checks a pfc ledger or bundle offline, without trusting the gateway that wrote it.

  --trust FILE       The trust file, which says what ledger to expect. A bundle needs it.
  --checkpoint FILE  Checkpoints that the ledger must begin with. Repeatable.
  --payloads FILE    Disclosed arguments and results.
  --receipt ID       Give the verdict on this root, token, call or result.
  --artifacts FILE   The artifacts of a reference ledger.
  --keys FILE        The key records of a reference ledger.
  --known-version V  Another verifier version to recognize. Repeatable.
  --require-person   A root to which no person consented is a violation.
  --strict           Exit with 3 if anything is not established.
  --json             Print one JSON document.
  --jobs N           Accepted, and ignored: this verifier uses one core.

It exits with 0 if there is no violation, 1 if there is one, 2 if it can give no
verdict, and 3 for a receipt that is authentic but not valid.`;

const value = { type: "string" } as const;
const values = { type: "string", multiple: true } as const;
const flag = { type: "boolean" } as const;

const ONLY_IN_PFC = { state: value, follow: flag, cluster: value, html: value };
const OPTIONS = {
  trust: value,
  checkpoint: values,
  payloads: value,
  receipt: value,
  artifacts: value,
  keys: value,
  "known-version": values,
  "require-person": flag,
  strict: flag,
  json: flag,
  jobs: value,
  help: flag,
  ...ONLY_IN_PFC,
};

/** Gives nothing if the user asks for help. */
export function readOptions(args: string[]): { request: Request; json: boolean } | undefined {
  const { values: given, positionals, tokens } = parsed(args);
  if (given.help) return undefined;
  const unsupported = Object.keys(ONLY_IN_PFC).find((name) => name in given);
  if (unsupported) throw new NoVerdict(`Only \`pfc verify\` has the option --${unsupported}.`);
  const named = tokens.flatMap((token) => (token.kind === "option" ? [token.name] : []));
  const repeated = named.find((name, at) => OPTIONS[name] === value && named.indexOf(name) < at);
  if (repeated) throw new NoVerdict(`Give --${repeated} only once, since only one could be used.`);
  const [file, ...others] = positionals;
  if (file === undefined || others.length > 0) throw new NoVerdict("Name one ledger or bundle. See --help.");
  const optional = (path: string | undefined) => (path === undefined ? undefined : sourceOf(path));
  const request = {
    file: sourceOf(file),
    trust: optional(given.trust),
    checkpoints: given.checkpoint?.map(sourceOf),
    payloads: optional(given.payloads),
    artifacts: optional(given.artifacts),
    keys: optional(given.keys),
    receipt: given.receipt,
    knownVersions: given["known-version"],
    requirePerson: given["require-person"],
    strict: given.strict,
  };
  return { request, json: given.json ?? false };
}

function parsed(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true, tokens: true });
  } catch (error) {
    throw new NoVerdict((error as Error).message);
  }
}

function sourceOf(path: string): Source {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* createReadStream(path);
    } catch (error) {
      throw new NoVerdict((error as Error).message);
    }
  }
  return { name: path, chunks: chunks() };
}
