// The notation of docs/private-proof.md: frames, scalars, generators and commitments.

import { mulAddUnsafe } from "@noble/curves/abstract/curve.js";
import { concat, fromHex, uint64, utf8 } from "../crypto/bytes.ts";
import { decodePoint, decodeScalar, hashToScalar, Point, Scalars } from "../crypto/edwards.ts";
import { sha256 } from "../crypto/hashes.ts";

export type Field = Uint8Array | string;

/** A multiple of a point. The scalar need not be reduced. */
export type Term = [scalar: bigint, point: Point];

export const G = Point.BASE;

export function frame(...fields: Field[]): Uint8Array {
  return concat(
    ...["pfc-private-policy/1", ...fields].flatMap((field) => {
      const bytes = typeof field === "string" ? utf8(field) : field;
      return [uint64(BigInt(bytes.length), "little"), bytes];
    }),
  );
}

export function scalar(...fields: Field[]): bigint {
  return hashToScalar(frame(...fields));
}

const generators = new Map<string, Point>();

export function generator(label: string): Point {
  let point = generators.get(label);
  for (let n = 0; !point; n++)
    point = decodePoint(sha256(frame("generator", label, `${n}`)))?.clearCofactor();
  generators.set(label, point);
  return point;
}

export function sum(terms: Term[]): Point {
  return mulAddUnsafe(
    Point,
    terms.map(([, point]) => point),
    terms.map(([multiple]) => Scalars.create(multiple)),
  );
}

/** Reads the canonical encoding of a point of the subgroup's own order, which the identity is not. */
export function element(bytes: Uint8Array | null): Point | null {
  const point = bytes && decodePoint(bytes);
  return point && !point.is0() && point.isTorsionFree() ? point : null;
}

/** Whether a commitment is Com(value; blinding). It and the blinding are in hex. */
export function commitsTo(commitment: string, value: bigint, blindingHex: string): boolean {
  const bytes = fromHex(blindingHex);
  const blinding = bytes && decodeScalar(bytes);
  if (blinding === null) return false;
  const terms: Term[] = [
    [value, G],
    [blinding, generator("H")],
  ];
  return sum(terms).toHex() === commitment;
}
