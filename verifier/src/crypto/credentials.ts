// The public keys of people: SSH keys and passkeys. See docs/people-format.md.

import { equalBytes, fromBase64 } from "./bytes.ts";
import { sha256Hex } from "./hashes.ts";
import { ED25519_SPKI_PREFIX, spkiPoint } from "./pem.ts";
import { readStrings, writeStrings } from "./ssh.ts";

export interface Credential {
  kind: string;
  publicKey: string;
  rpId?: string;
  origin?: string;
  handle?: string;
}

export interface PersonKey {
  curve: "ed25519" | "p256";
  point: Uint8Array;
}

export interface SshKey extends PersonKey {
  type: string;
  blob: Uint8Array;
  /** Only a key that is held in a security token has one. */
  application?: Uint8Array;
}

const P256_SPKI_PREFIX = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
const SSH_CURVES = new Map<string, PersonKey["curve"]>([
  ["ssh-ed25519", "ed25519"],
  ["sk-ssh-ed25519@openssh.com", "ed25519"],
  ["ecdsa-sha2-nistp256", "p256"],
  ["sk-ecdsa-sha2-nistp256@openssh.com", "p256"],
]);

function fitsCurve({ curve, point }: PersonKey): boolean {
  return curve === "ed25519" ? point.length === 32 : point.length === 65 && point[0] === 4;
}

export function sshKey(text: string): SshKey | null {
  const [type = "", encoded = "", ...more] = text.split(" ");
  const curve = SSH_CURVES.get(type);
  const blob = fromBase64(encoded);
  if (!curve || !blob || more.length > 0) return null;
  const start = curve === "p256" ? writeStrings(type, "nistp256") : writeStrings(type);
  const inToken = type.startsWith("sk-");
  const [point, application] = readStrings(blob.subarray(start.length), inToken ? 2 : 1) ?? [];
  if (!point || !equalBytes(blob.subarray(0, start.length), start) || !fitsCurve({ curve, point }))
    return null;
  return { type, curve, blob, point, application: inToken ? application : undefined };
}

export function passkeyKey(text: string): PersonKey | null {
  const der = fromBase64(text);
  const edwards = spkiPoint(der, ED25519_SPKI_PREFIX, 32);
  if (edwards) return { curve: "ed25519", point: edwards };
  const point = spkiPoint(der, P256_SPKI_PREFIX, 65);
  return point && fitsCurve({ curve: "p256", point }) ? { curve: "p256", point } : null;
}

/** A credential's point, or null if the credential is malformed. */
export function pointOf({ kind, publicKey, rpId, origin, handle }: Credential): Uint8Array | null {
  const stated = [rpId, origin, handle].filter((field) => field !== undefined).length;
  let key: PersonKey | null = null;
  if (kind === "ssh" && stated === 0) key = sshKey(publicKey);
  if (kind === "passkey" && stated === 3) key = passkeyKey(publicKey);
  return key?.point ?? null;
}

/** A credential's id, or null if the credential is malformed. */
export function credentialId(credential: Credential): string | null {
  const point = pointOf(credential);
  return point && idOfPoint(point);
}

export function idOfPoint(point: Uint8Array): string {
  return `cred_${sha256Hex(point).slice(0, 32)}`;
}
