// What hashes and signatures cover, and the records that several documents share.

import { fromHex, utf8 } from "../crypto/bytes.ts";
import { verifyEd25519 } from "../crypto/ed25519.ts";
import { sha256Hex } from "../crypto/hashes.ts";
import { publicKeyFromPem } from "../crypto/pem.ts";
import { canonical } from "../json/canonical.ts";
import { closed, hex, open, type Shaped, text, where, whole } from "../json/shape.ts";
import { without } from "../json/value.ts";
import { time } from "./time.ts";

export const GOVERNANCE = "governance-layer";

export const hash = hex(64);
export const signature = hex(128);

export const keyRecord = open(
  {
    keyId: text,
    owner: text,
    publicKeyPem: where(text, (pem) => publicKeyFromPem(pem) !== null),
    registeredAt: time,
    expiresAt: time,
  },
  { revokedAt: time },
);
export type KeyRecord = Shaped<typeof keyRecord>;

export const ledgerHead = open({ sequenceNumber: whole(), headHash: hash, capturedAt: time });

export const seenEntry = closed({ sequenceNumber: whole(0), entryHash: hash });
export type SeenEntry = Shaped<typeof seenEntry>;

export function hashOf(value: unknown): string {
  return sha256Hex(canonical(value));
}

export interface Signed {
  signature: string;
}

export function signatureHolds(document: Signed, publicKey: Uint8Array): boolean {
  const bytes = fromHex(document.signature);
  return bytes !== null && verifyEd25519(publicKey, utf8(canonical(without(document, "signature"))), bytes);
}
