import { sha256 } from "@noble/hashes/sha2.js";
import { toHex, utf8 } from "./bytes.ts";

export { sha256, sha512 } from "@noble/hashes/sha2.js";

/** The SHA-256 of bytes, or of a text's UTF-8, as the ledger writes it. */
export function sha256Hex(data: Uint8Array | string): string {
  return toHex(sha256(typeof data === "string" ? utf8(data) : data));
}
