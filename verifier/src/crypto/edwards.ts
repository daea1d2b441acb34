// The curve edwards25519, which signatures and proofs share.

import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE } from "@noble/curves/utils.js";
import { sha512 } from "./hashes.ts";

export const Point = ed25519.Point;
export type Point = typeof Point.BASE;

/** Arithmetic modulo the order of the base point. */
export const Scalars = Point.Fn;

/** Reads a point in its canonical encoding. It may lie outside the subgroup. */
export function decodePoint(bytes: Uint8Array): Point | null {
  try {
    return Point.fromBytes(bytes);
  } catch {
    return null;
  }
}

export function decodeScalar(bytes: Uint8Array): bigint | null {
  const scalar = bytesToNumberLE(bytes);
  return bytes.length === 32 && scalar < Scalars.ORDER ? scalar : null;
}

export function hashToScalar(bytes: Uint8Array): bigint {
  return Scalars.create(bytesToNumberLE(sha512(bytes)));
}
