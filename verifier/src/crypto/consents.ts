// A person's signature on a consent, by an SSH key or a passkey. See docs/people-format.md.

import { p256 } from "@noble/curves/nist.js";
import { bytesToNumberBE } from "@noble/curves/utils.js";
import { JsonError, parseJson } from "../json/parse.ts";
import { isObject, type Json } from "../json/value.ts";
import { concat, equalBytes, fromBase64, toBase64, utf8 } from "./bytes.ts";
import { type Credential, passkeyKey, sshKey } from "./credentials.ts";
import { verifyEd25519 } from "./ed25519.ts";
import { sha256, sha512 } from "./hashes.ts";
import { readStrings, writeStrings } from "./ssh.ts";

export interface ConsentSignature {
  signature: string;
  authenticatorData?: string;
  clientData?: string;
}

type EcdsaSignature = InstanceType<typeof p256.Signature>;

const SSH_MAGIC = utf8("SSHSIG");
const SSH_HASHES = { sha256, sha512 };
const USER_PRESENT = 0b001;
const USER_PRESENT_AND_VERIFIED = 0b101;

function verifyEcdsa(point: Uint8Array, message: Uint8Array, read: () => EcdsaSignature): boolean {
  try {
    return p256.verify(read().toBytes(), message, point, { lowS: false });
  } catch {
    return false; // The signature is not DER, or one of its numbers is out of range.
  }
}

function verifySshEcdsa(point: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const [r, s] = readStrings(signature, 2) ?? [];
  const isNegative = (number: Uint8Array) => (number[0] ?? 0) >= 0x80;
  if (!r || !s || isNegative(r) || isNegative(s)) return false;
  return verifyEcdsa(point, message, () => new p256.Signature(bytesToNumberBE(r), bytesToNumberBE(s)));
}

function sshSignatureHolds(publicKey: string, consent: ConsentSignature, message: Uint8Array): boolean {
  const key = sshKey(publicKey);
  const blob = fromBase64(consent.signature);
  if (!key || !blob || consent.authenticatorData !== undefined || consent.clientData !== undefined)
    return false;
  return Object.entries(SSH_HASHES).some(([name, hash]) => {
    const start = concat(SSH_MAGIC, Uint8Array.of(0, 0, 0, 1), writeStrings(key.blob, "pfc", "", name));
    const [inner] = readStrings(blob.subarray(start.length), 1) ?? [];
    if (!inner || !equalBytes(blob.subarray(0, start.length), start)) return false;
    const [type, signature, flagsAndCounter] = readStrings(inner, 2, key.application ? 5 : 0) ?? [];
    if (!type || !signature || !flagsAndCounter || !equalBytes(type, utf8(key.type))) return false;
    let signed = concat(SSH_MAGIC, writeStrings("pfc", "", name, hash(message)));
    if (key.application) {
      if (!((flagsAndCounter[0] ?? 0) & USER_PRESENT)) return false;
      signed = concat(sha256(key.application), flagsAndCounter, sha256(signed));
    }
    return (key.curve === "p256" ? verifySshEcdsa : verifyEd25519)(key.point, signed, signature);
  });
}

function clientDataHolds(bytes: Uint8Array, origin: string | undefined, message: Uint8Array): boolean {
  let data: Json;
  try {
    data = parseJson(bytes);
  } catch (error) {
    if (error instanceof JsonError) return false;
    throw error;
  }
  if (!isObject(data) || typeof data.origin !== "string") return false;
  const challenge = toBase64(sha256(message)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  const anyPort = origin === "http://localhost";
  return (
    data.type === "webauthn.get" &&
    (data.crossOrigin === undefined || data.crossOrigin === false) &&
    data.challenge === challenge &&
    (anyPort ? data.origin.replace(/:[0-9]{1,5}$/, "") : data.origin) === origin
  );
}

function passkeySignatureHolds(
  credential: Credential,
  consent: ConsentSignature,
  message: Uint8Array,
): boolean {
  const key = passkeyKey(credential.publicKey);
  const signature = fromBase64(consent.signature);
  const authenticator = fromBase64(consent.authenticatorData ?? "");
  const client = fromBase64(consent.clientData ?? "");
  if (!key || !signature || !authenticator || !client || credential.rpId === undefined) return false;
  const asked =
    authenticator.length >= 37 &&
    equalBytes(authenticator.subarray(0, 32), sha256(utf8(credential.rpId))) &&
    ((authenticator[32] ?? 0) & USER_PRESENT_AND_VERIFIED) === USER_PRESENT_AND_VERIFIED &&
    clientDataHolds(client, credential.origin, message);
  if (!asked) return false;
  const signed = concat(authenticator, sha256(client));
  return key.curve === "p256"
    ? verifyEcdsa(key.point, signed, () => p256.Signature.fromBytes(signature, "der"))
    : verifyEd25519(key.point, signed, signature);
}

export function consentSignatureHolds(
  credential: Credential,
  consent: ConsentSignature,
  message: Uint8Array,
): boolean {
  return credential.kind === "ssh"
    ? sshSignatureHolds(credential.publicKey, consent, message)
    : passkeySignatureHolds(credential, consent, message);
}
