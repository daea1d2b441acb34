// The Merkle tree of RFC 6962. A leaf's data is the 32 bytes of an entry's hash.

import { concat, equalBytes } from "../crypto/bytes.ts";
import { sha256 } from "../crypto/hashes.ts";

const leafHash = (data: Uint8Array): Uint8Array => sha256(concat(Uint8Array.of(0), data));
const nodeHash = (left: Uint8Array, right: Uint8Array): Uint8Array =>
  sha256(concat(Uint8Array.of(1), left, right));

/** A growing tree that keeps only the roots of its complete subtrees, the largest first. */
export class MerkleTree {
  size = 0;
  readonly #peaks: Uint8Array[] = [];

  append(leafData: Uint8Array): void {
    let completed = 0;
    for (let size = this.size++; size % 2 === 1; size = (size - 1) / 2) completed++;
    const joined = this.#peaks.splice(this.#peaks.length - completed);
    this.#peaks.push(joined.reduceRight((right, left) => nodeHash(left, right), leafHash(leafData)));
  }

  root(): Uint8Array {
    if (this.size === 0) return sha256(new Uint8Array());
    return this.#peaks.reduceRight((right, left) => nodeHash(left, right));
  }
}

/** Whether one proof shows each leaf's data to stand at its position. See "Bundle" in docs/evidence.md. */
export function inclusionHolds(
  size: number,
  leaves: Map<number, Uint8Array>,
  proof: Uint8Array[],
  root: Uint8Array,
): boolean {
  const positions = [...leaves.keys()];
  const inTree = (position: number) => Number.isInteger(position) && position >= 0 && position < size;
  if (!Number.isSafeInteger(size) || positions.length === 0 || !positions.every(inTree)) return false;
  if (proof.some((hash) => hash.length !== 32)) return false;
  let used = 0;

  function rangeHash(start: number, end: number, listed: number[]): Uint8Array | undefined {
    if (end - start === 1) {
      const data = leaves.get(start);
      return data && leafHash(data);
    }
    let half = 1;
    while (2 * half < end - start) half *= 2;
    const middle = start + half;
    const onLeft = listed.filter((position) => position < middle);
    const onRight = listed.filter((position) => position >= middle);
    let left = onLeft.length > 0 ? rangeHash(start, middle, onLeft) : undefined;
    const right = onRight.length > 0 ? rangeHash(middle, end, onRight) : proof[used++];
    if (onLeft.length === 0) left = proof[used++];
    return left && right && nodeHash(left, right);
  }

  const computed = rangeHash(0, size, positions);
  return computed !== undefined && used === proof.length && equalBytes(computed, root);
}
