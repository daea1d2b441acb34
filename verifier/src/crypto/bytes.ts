// Bytes and their spellings. Each reader takes one spelling only, and gives null for any other.

import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";

export { equalBytes } from "@noble/curves/utils.js";
export { concatBytes as concat } from "@noble/hashes/utils.js";

const encoder = new TextEncoder();

export function utf8(text: string): Uint8Array {
  return encoder.encode(text);
}

export function toHex(bytes: Uint8Array): string {
  return bytesToHex(bytes);
}

/** Reads lowercase hex, of exactly `length` bytes if that is given. */
export function fromHex(text: string, length?: number): Uint8Array | null {
  const fits = length === undefined ? text.length % 2 === 0 : text.length === 2 * length;
  return fits && /^[0-9a-f]*$/.test(text) ? hexToBytes(text) : null;
}

export function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** Reads padded base64 in its canonical spelling, in which the unused bits are zero. */
export function fromBase64(text: string): Uint8Array | null {
  if (text.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(text)) return null;
  const binary = atob(text);
  return btoa(binary) === text ? Uint8Array.from(binary, (char) => char.charCodeAt(0)) : null;
}

export function uint64(value: bigint, order: "big" | "little"): Uint8Array {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, value, order === "little");
  return bytes;
}
