// A bundle: one call, the entries that it rests on, and a proof that a checkpoint covers them (docs/evidence.md).

import { fromBase64 } from "../crypto/bytes.ts";
import { anything, closed, list, oneOf, type Shaped, text } from "../json/shape.ts";
import { type Checkpoint, parseCheckpoint } from "../tlog/checkpoint.ts";
import { type Entry, envelope, readEntry, readOwnPayload } from "./entries.ts";
import { type SeenEntry, seenEntry } from "./signed.ts";

export const BUNDLE_FORMAT = "pfc-bundle/1";

const disclosed = closed({}, { payload: anything, input: anything, result: anything, opening: anything });
export type Disclosed = Shaped<typeof disclosed>;

const bundleFile = closed(
  {
    format: oneOf(BUNDLE_FORMAT),
    receiptId: text,
    entries: list(envelope),
    proof: list(text),
    checkpoint: text,
  },
  { heads: list(seenEntry), disclosed },
);

export interface Bundle {
  receiptId: string;
  entries: Entry[];
  heads: SeenEntry[];
  proof: Uint8Array[];
  checkpoint: Checkpoint;
  disclosed: Disclosed;
}

/** Gives the bundle, or why it fails rule E1. */
export function readBundle(value: unknown): Bundle | string {
  if (!bundleFile(value)) return "it lacks the fields or types of a bundle, or has others";
  const { receiptId, heads = [], disclosed = {} } = value;
  const entries = value.entries.map((each) => readEntry(each, readOwnPayload));
  const positions = entries.map(({ position }) => position);
  if (positions[0] !== 0) return "it does not begin with the ledger's first entry";
  if (positions.some((position, index) => position <= (positions[index - 1] ?? -1)))
    return "its entries are out of order";
  const listed = [...positions, ...heads.map((head) => head.sequenceNumber)];
  if (new Set(listed).size < listed.length) return "it lists one entry twice";
  const proof = value.proof.map(fromBase64);
  if (!proof.every((hash): hash is Uint8Array => hash?.length === 32))
    return "its proof is not a list of hashes in base64";
  const checkpoint = parseCheckpoint(value.checkpoint);
  if (checkpoint === null) return "its checkpoint cannot be read";
  return { receiptId, entries, heads, proof, checkpoint, disclosed };
}
