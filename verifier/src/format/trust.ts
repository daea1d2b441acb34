// The trust file, which says what ledger the auditor expects and which witnesses count.

import { equalBytes } from "../crypto/bytes.ts";
import { closed, list, oneOf, text, whole } from "../json/shape.ts";
import { parseWitnessKey, type WitnessKey } from "../tlog/witness.ts";
import { NoVerdict } from "./faults.ts";
import { type KeyRecord, keyRecord, type SeenEntry, seenEntry } from "./signed.ts";

const trustFile = closed(
  { format: oneOf("pfc-trust/1", "pfc-trust/2"), origin: text, governanceKey: keyRecord },
  {
    witnesses: list(closed({ key: text }, { url: text, monitorUrl: text })),
    quorum: whole(0),
    personRequired: seenEntry,
  },
);

export interface Trust {
  origin: string;
  governanceKey: KeyRecord;
  witnesses: WitnessKey[];
  quorum: number;
  personRequired: SeenEntry | undefined;
}

export function readTrust(value: unknown): Trust {
  if (!trustFile(value) || (value.format === "pfc-trust/2") !== (value.personRequired !== undefined)) {
    throw new NoVerdict("it is not a trust file of version 1 or 2");
  }
  const { origin, governanceKey, personRequired, quorum = 0 } = value;
  const witnesses: WitnessKey[] = [];
  for (const { key } of value.witnesses ?? []) {
    const witness = parseWitnessKey(key);
    if (witness === null) throw new NoVerdict("a witness's key cannot be read");
    if (witnesses.some((other) => isSameWitness(witness, other)))
      throw new NoVerdict("it lists one witness twice");
    witnesses.push(witness);
  }
  if (quorum > witnesses.length) throw new NoVerdict("its quorum is more than the witnesses that it lists");
  return { origin, governanceKey, witnesses, quorum, personRequired };
}

function isSameWitness(one: WitnessKey, other: WitnessKey): boolean {
  return equalBytes(one.publicKey, other.publicKey) || (one.name === other.name && one.type !== other.type);
}
