// The commitments to a private policy, which its root holds.

import { fromHex, toHex } from "../crypto/bytes.ts";
import type { Point } from "../crypto/edwards.ts";
import { sha256 } from "../crypto/hashes.ts";
import { element, frame } from "./group.ts";

/** As the ledger writes it, in hex. */
export interface PrivatePolicy {
  commitment: string;
  rows: string[];
  nullifierKey: string;
  approverKey: string;
}

export interface Policy {
  commitment: Uint8Array;
  rows: Point[];
  nullifierKey: Point;
  approverKey: Point;
}

const ROW_COUNTS = [8, 64, 256];

function decode(stated: PrivatePolicy): Policy | null {
  if (!ROW_COUNTS.includes(stated.rows.length)) return null;
  const points = [stated.nullifierKey, stated.approverKey, ...stated.rows].map((text) =>
    element(fromHex(text)),
  );
  if (!points.every((point) => point !== null)) return null;
  const commitment = sha256(frame("policy", ...points.map((point) => point.toBytes())));
  const [nullifierKey, approverKey, ...rows] = points;
  if (!nullifierKey || !approverKey || toHex(commitment) !== stated.commitment) return null;
  return { commitment, rows, nullifierKey, approverKey };
}

// Every call under a root needs its policy, and checking the points is slow.
const decoded = new WeakMap<PrivatePolicy, Policy | null>();

export function readPolicy(stated: PrivatePolicy): Policy | null {
  if (!decoded.has(stated)) decoded.set(stated, decode(stated));
  return decoded.get(stated) ?? null;
}

export function policyIsWellFormed(stated: PrivatePolicy): boolean {
  return readPolicy(stated) !== null;
}
