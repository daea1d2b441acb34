// The files that go with a ledger: checkpoints, payloads, and a reference ledger's artifacts.

import { malformed } from "../format/entries.ts";
import { type Failure, NoVerdict, Unjudgeable } from "../format/faults.ts";
import type { ReferenceArtifacts } from "../format/reference.ts";
import { decodeUtf8 } from "../json/parse.ts";
import { text } from "../json/shape.ts";
import { isObject, type Json } from "../json/value.ts";
import { Disclosures } from "../replay/disclosures.ts";
import { type Checkpoint, parseCheckpoints } from "../tlog/checkpoint.ts";
import { bytesOf, LIMITS, type Line, linesOf, type Source, valueOn } from "./source.ts";

export async function readCheckpoints(source: Source): Promise<Checkpoint[]> {
  const checkpoints = parseCheckpoints(decodeUtf8(await bytesOf(source, LIMITS.checkpoints)));
  if (!checkpoints?.length) throw new NoVerdict("it is not a file of checkpoints");
  if (checkpoints.some(({ size }, index) => size < (checkpoints[index - 1]?.size ?? 1))) {
    throw new NoVerdict("its checkpoints must each cover an entry, and be in order of size");
  }
  return checkpoints;
}

export interface Payloads {
  disclosures: Disclosures;
  hasUnreadableLine: boolean;
  /** Why the first line that cannot be judged leaves no verdict, unless the rest shows a violation. */
  obstacle?: string;
}

export async function readPayloads(source: Source): Promise<Payloads> {
  const payloads: Payloads = { disclosures: new Disclosures(), hasUnreadableLine: false };
  for await (const line of linesOf(source, LIMITS.payloadLine)) {
    try {
      const value = valueOn(line);
      if (isObject(value) && text(value.receiptId)) {
        if (value.format !== undefined && value.format !== "pfc-payloads/1")
          throw new Unjudgeable("its format needs a newer verifier");
        payloads.disclosures.add(value.receiptId, value);
        continue;
      }
    } catch (error) {
      if (!(error instanceof Unjudgeable)) throw error;
      payloads.obstacle ??= `Cannot judge line ${line.number} of ${source.name}: ${error.message}.`;
    }
    payloads.hasUnreadableLine = true;
  }
  if (payloads.hasUnreadableLine && payloads.disclosures.byCall.size === 0 && !payloads.obstacle)
    throw new NoVerdict("no line of it discloses anything, so it is no payload file");
  return payloads;
}

/** Adds a file's artifacts, and reports a failure for each line that holds none. */
export async function readArtifacts(
  source: Source,
  artifacts: ReferenceArtifacts,
  report: (failure: Failure) => void,
) {
  for await (const line of linesOf(source, LIMITS.line)) {
    const strict = valueOn(line);
    const value = strict ?? looseValueOn(line);
    if (isObject(value)) artifacts.add(value, strict !== undefined);
    else
      report({
        ...malformed(`line ${line.number} of the artifacts file is no artifact`),
        rule: "M1",
        artifactId: "",
      });
  }
  if (artifacts.isEmpty) throw new NoVerdict("it holds no artifact");
}

/** Only to learn the id of an artifact that the strict reader refuses. */
function looseValueOn({ bytes = new Uint8Array() }: Line): Json | undefined {
  try {
    return JSON.parse(decodeUtf8(bytes));
  } catch {
    return undefined;
  }
}
