// The strings of RFC 4251, of which SSH's keys and signatures are made.

import { concat, utf8 } from "./bytes.ts";

/** Reads `count` strings. Exactly `trailing` bytes must follow them, and are given as one more item. */
export function readStrings(bytes: Uint8Array, count: number, trailing = 0): Uint8Array[] | null {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const strings = [];
  let at = 0;
  while (strings.length < count && at + 4 <= bytes.length) {
    const end = at + 4 + view.getUint32(at);
    strings.push(bytes.subarray(at + 4, end));
    at = end;
  }
  return strings.length === count && at + trailing === bytes.length ? [...strings, bytes.subarray(at)] : null;
}

export function writeStrings(...strings: (Uint8Array | string)[]): Uint8Array {
  return concat(
    ...strings.flatMap((string) => {
      const bytes = typeof string === "string" ? utf8(string) : string;
      const length = new Uint8Array(4);
      new DataView(length.buffer).setUint32(0, bytes.length);
      return [length, bytes];
    }),
  );
}
