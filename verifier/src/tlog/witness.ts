// Witnesses' keys and their cosignatures, as C2SP's tlog-cosignature specifies them. See docs/evidence.md.

import { ml_dsa44 } from "@noble/post-quantum/ml-dsa.js";
import { concat, fromBase64, toHex, uint64, utf8 } from "../crypto/bytes.ts";
import { verifyEd25519 } from "../crypto/ed25519.ts";
import { type Checkpoint, isKeyName, keyId, type NoteKey, signaturesOf } from "./checkpoint.ts";

export type WitnessKey = NoteKey;

const ED25519 = 0x04;
const ML_DSA_44 = 0x06;
const KEY_LENGTHS = new Map([
  [ED25519, 32],
  [ML_DSA_44, 1312],
]);

/** Reads `NAME+ID+KEY`. */
export function parseWitnessKey(text: string): WitnessKey | null {
  const [, name = "", id, encoded = ""] = /^([^+]*)\+([^+]*)\+(.*)$/.exec(text) ?? [];
  const bytes = fromBase64(encoded);
  if (!bytes || !isKeyName(name)) return null;
  const key = { name, type: bytes[0] ?? 0, publicKey: bytes.subarray(1) };
  return key.publicKey.length === KEY_LENGTHS.get(key.type) && toHex(keyId(key)) === id ? key : null;
}

function cosignatureHolds(
  checkpoint: Checkpoint,
  key: WitnessKey,
  time: bigint,
  signature: Uint8Array,
): boolean {
  if (key.type === ED25519) {
    return verifyEd25519(key.publicKey, utf8(`cosignature/v1\ntime ${time}\n${checkpoint.body}`), signature);
  }
  const name = utf8(key.name);
  const origin = utf8(checkpoint.origin);
  if (name.length > 255 || origin.length > 255) return false;
  const message = concat(
    utf8("subtree/v1\n\0"),
    Uint8Array.of(name.length, ...name),
    uint64(time, "big"),
    Uint8Array.of(origin.length, ...origin),
    uint64(0n, "big"),
    uint64(checkpoint.exactSize, "big"),
    checkpoint.rootHash,
  );
  return (
    signature.length === ml_dsa44.lengths.signature && ml_dsa44.verify(signature, message, key.publicKey)
  );
}

/** The Unix times at which a witness cosigned a checkpoint, or null if a cosignature in its name is bad. */
export function cosignatureTimes(checkpoint: Checkpoint, key: WitnessKey): number[] | null {
  const times = [];
  for (const line of signaturesOf(checkpoint, key)) {
    const time = line.length < 8 ? -1n : new DataView(line.buffer, line.byteOffset).getBigInt64(0);
    if (time < 0n || !cosignatureHolds(checkpoint, key, time, line.subarray(8))) return null;
    if (time > 0n || key.type === ED25519) times.push(Number(time));
  }
  return times;
}
