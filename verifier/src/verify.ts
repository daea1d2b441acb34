// The verifier's one entry point. It uses no clock, file, network or page: its verdict depends on bytes alone.

import { BUNDLE_FORMAT } from "./format/bundle.ts";
import { NoVerdict } from "./format/faults.ts";
import { readTrust } from "./format/trust.ts";
import { verifyLedger } from "./input/ledger.ts";
import type { Request } from "./input/request.ts";
import { documentOf, firstValueIn, LIMITS, peek, reading } from "./input/source.ts";
import { text } from "./json/shape.ts";
import { isObject, type Json } from "./json/value.ts";
import type { Settings } from "./replay/state.ts";
import { verdictOnBundle } from "./verdict/bundle.ts";
import type { Outcome } from "./verdict/outcome.ts";

export type { Source } from "./input/source.ts";
export type * from "./verdict/outcome.ts";
export type { Request };

export async function verify(request: Request): Promise<Outcome> {
  try {
    const { knownVersions = [], requirePerson = false } = request;
    const trust =
      request.trust &&
      (await reading(request.trust, async (file) => readTrust(await documentOf(file, LIMITS.document))));
    const settings = { trust, knownVersions, requirePerson };
    const [start, file] = await peek(request.file, 2 * LIMITS.line);
    const firstValue = firstValueIn(start);
    if (looksLikeBundle(start, firstValue)) return await verifyBundle({ ...request, file }, settings);
    return await verifyLedger({ ...request, file }, settings, firstValue);
  } catch (error) {
    if (error instanceof NoVerdict) return { exitCode: 2, kind: "none", reason: error.message };
    throw error;
  }
}

/** A bundle may be on one line or on many, with its keys in any order, so any key that no entry has will do. */
function looksLikeBundle(start: Uint8Array, firstValue: Json | undefined): boolean {
  if (isObject(firstValue)) return text(firstValue.format) && firstValue.format.startsWith("pfc-bundle/");
  const opening = new TextDecoder().decode(start);
  return /^\s*\{/.test(opening) && /"format"\s*:\s*"pfc-bundle|"entries"\s*:|"disclosed"\s*:/.test(opening);
}

async function verifyBundle(request: Request, settings: Omit<Settings, "disclosures">): Promise<Outcome> {
  const { file, checkpoints, payloads, artifacts, keys, receipt, strict = false } = request;
  if (!settings.trust)
    throw new NoVerdict("A bundle needs the ledger's trust file, since it cannot vouch for itself.");
  if (checkpoints?.length || payloads || artifacts || keys) {
    throw new NoVerdict("A bundle holds its own evidence, so it takes no other file than the trust file.");
  }
  return reading(file, async () => {
    const value = await documentOf(file, LIMITS.bundle);
    if (!isObject(value) || !text(value.format)) throw new NoVerdict("it is neither a ledger nor a bundle");
    if (value.format !== BUNDLE_FORMAT)
      throw new NoVerdict(`the format '${value.format}' needs a newer verifier`);
    if (receipt !== undefined && receipt !== value.receiptId)
      throw new NoVerdict(`it is not about '${receipt}'`);
    return verdictOnBundle(value, settings, strict);
  });
}
