// Ed25519, accepting exactly what libsodium accepts. The library's own check multiplies by the cofactor, and so
// accepts more.

import { concat, equalBytes, toHex } from "./bytes.ts";
import { decodePoint, decodeScalar, hashToScalar, Point } from "./edwards.ts";

// A table takes as long to make as some twenty checks, and about a megabyte, so only a key that signs often gets one.
const CHECKS_BEFORE_TABLE = 16;
const TABLE_WINDOW_BITS = 8;
const MAX_CACHED_KEYS = 64;

const base = Point.fromAffine(Point.BASE.toAffine());
const cachedKeys = new Map<string, { point: Point | null; checks: number }>();
let hasTables = false;

function keyPoint(publicKey: Uint8Array): Point | null {
  const name = toHex(publicKey);
  let key = cachedKeys.get(name);
  if (!key) {
    if (cachedKeys.size === MAX_CACHED_KEYS) cachedKeys.clear();
    const point = decodePoint(publicKey);
    key = { point: point?.isSmallOrder() ? null : point, checks: 0 };
    cachedKeys.set(name, key);
  }
  if (++key.checks === CHECKS_BEFORE_TABLE) {
    key.point?.precompute(TABLE_WINDOW_BITS);
    if (!hasTables) base.precompute(TABLE_WINDOW_BITS);
    hasTables = true;
  }
  return key.point;
}

export function verifyEd25519(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const key = keyPoint(publicKey);
  const r = signature.subarray(0, 32);
  const s = decodeScalar(signature.subarray(32));
  if (key === null || s === null) return false;
  const h = hashToScalar(concat(r, publicKey, message));
  const expected = base.multiplyUnsafe(s).subtract(key.multiplyUnsafe(h));
  // Comparing encodings also refuses an R that is not canonical.
  return equalBytes(expected.toBytes(), r) && !expected.isSmallOrder();
}
