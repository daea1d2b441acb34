import { fromBase64, toHex } from "./bytes.ts";

export const ED25519_SPKI_PREFIX = "302a300506032b6570032100";

/** What follows a prefix, given in hex, in a SubjectPublicKeyInfo of exactly that form. */
export function spkiPoint(der: Uint8Array | null, prefix: string, length: number): Uint8Array | null {
  const start = prefix.length / 2;
  return der?.length === start + length && toHex(der.subarray(0, start)) === prefix
    ? der.subarray(start)
    : null;
}

/** The 32 bytes of the Ed25519 key in a text's first PEM block. */
export function publicKeyFromPem(text: string): Uint8Array | null {
  const block = text.slice(text.indexOf("-----BEGIN "));
  const body = /^-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/.exec(block)?.[1];
  return body === undefined
    ? null
    : spkiPoint(fromBase64(body.replace(/[\t-\r ]/g, "")), ED25519_SPKI_PREFIX, 32);
}
