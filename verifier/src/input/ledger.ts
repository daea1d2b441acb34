// Reads a ledger line by line, and hands each line to the audit. It leaves out none but an unfinished last one.

import { envelope, hasItsHash, type PayloadReader, readEntry, readOwnPayload } from "../format/entries.ts";
import { NoVerdict, Unjudgeable } from "../format/faults.ts";
import { ReferenceArtifacts, startsReferenceLedger } from "../format/reference.ts";
import { Disclosures } from "../replay/disclosures.ts";
import { type Settings, State } from "../replay/state.ts";
import type { Checkpoint } from "../tlog/checkpoint.ts";
import { Audit } from "../verdict/ledger.ts";
import type { Outcome } from "../verdict/outcome.ts";
import { readArtifacts, readCheckpoints, readPayloads } from "./companions.ts";
import type { Request } from "./request.ts";
import { documentOf, LIMITS, linesOf, reading, type Source, valueOn } from "./source.ts";

export async function verifyLedger(
  request: Request,
  settings: Omit<Settings, "disclosures">,
  firstValue: unknown,
): Promise<Outcome> {
  const { file, receipt, strict = false } = request;
  const checkpoints: Checkpoint[][] = [];
  for (const source of request.checkpoints ?? []) checkpoints.push(await reading(source, readCheckpoints));
  const payloads = request.payloads && (await reading(request.payloads, readPayloads));
  const disclosures = payloads?.disclosures ?? new Disclosures();
  // If GENESIS is lost or changed, the files that were given say which sort of ledger is meant.
  const hasGenesis =
    envelope(firstValue) &&
    firstValue.kind === "GENESIS" &&
    (firstValue.payload !== undefined || hasItsHash(firstValue));
  const isReference = hasGenesis
    ? startsReferenceLedger(firstValue)
    : Boolean(request.artifacts && request.keys);
  const state = new State({ ...settings, disclosures }, isReference ? "reference ledger" : "ledger");
  const audit = new Audit(state, checkpoints.flat(), payloads !== undefined);
  const reference = isReference ? await readReferenceFiles(request, audit) : undefined;
  for (const unused of isReference ? [] : [request.artifacts, request.keys]) {
    if (unused) audit.notes.add(`${unused.name} was not read, since this is no reference ledger`);
  }

  const obstacle = await replayLines(file, audit, reference?.readPayload ?? readOwnPayload);
  if (obstacle === undefined) {
    if (state.passedEntries.size === 0)
      throw new NoVerdict(`${file.name} holds no entry, so it is no ledger.`);
    audit.finish();
    if (reference?.stray.size) audit.gapsOfFiles.add("stray-artifacts");
    if (payloads?.hasUnreadableLine) audit.gapsOfFiles.add("unreadable-payloads");
    if (payloads?.obstacle && !audit.hasViolation) throw new NoVerdict(payloads.obstacle);
  } else {
    audit.gapsOfFiles.add("unread-lines");
  }

  // What could not be judged might hold anything, so only a violation is a verdict.
  if (obstacle !== undefined && receipt !== undefined && !state.artifacts.has(receipt))
    throw new NoVerdict(obstacle);
  const outcome = receipt === undefined ? audit.report(strict) : audit.verdictOn(receipt, strict);
  if (obstacle !== undefined && outcome.exitCode !== 1) throw new NoVerdict(obstacle);
  return outcome;
}

async function readReferenceFiles(
  { file, artifacts, keys }: Request,
  audit: Audit,
): Promise<ReferenceArtifacts> {
  if (!artifacts || !keys)
    throw new NoVerdict(`${file.name} is a reference ledger. Give its artifacts and its keys too.`);
  const reference = new ReferenceArtifacts();
  await reading(keys, async () => audit.state.keys.believe(await documentOf(keys, LIMITS.document)));
  await reading(artifacts, () =>
    readArtifacts(artifacts, reference, (failure) => audit.addFaults([failure])),
  );
  return reference;
}

/** Gives the reason for which it had to stop, if it did. */
async function replayLines(
  file: Source,
  audit: Audit,
  readPayload: PayloadReader,
): Promise<string | undefined> {
  for await (const line of linesOf(file, LIMITS.line)) {
    try {
      const value = valueOn(line);
      const why =
        value === undefined
          ? "it is not JSON in UTF-8, or has a key twice"
          : "it lacks the fields or types of an entry";
      if (envelope(value)) audit.takeEntry(readEntry(value, readPayload), line.number);
      else if (line.hasNewline) audit.takeUnreadableLine(why, line.number);
      else audit.notes.add(`Line ${line.number}, the last, is unfinished and was left out`);
    } catch (error) {
      if (error instanceof Unjudgeable)
        return `Cannot judge line ${line.number} of ${file.name}: ${error.message}.`;
      throw error;
    }
  }
  return undefined;
}
