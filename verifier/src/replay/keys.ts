// The registered keys, and the three tests of docs/format.md: owned by, signed by, and active.

import { equalBytes, toHex } from "../crypto/bytes.ts";
import { publicKeyFromPem } from "../crypto/pem.ts";
import { type Fault, fault, NoVerdict } from "../format/faults.ts";
import { type KeyRecord, keyRecord, type Signed, signatureHolds } from "../format/signed.ts";
import { type Instant, instant, showTime } from "../format/time.ts";
import { list, open, text } from "../json/shape.ts";

export type Role = "ISSUER" | "DELEGATEE" | "EXECUTING_AGENT";

export interface Key {
  id: string;
  owner: string;
  publicKey: Uint8Array;
  registeredAt: Instant;
  expiresAt: Instant;
  /** The time that its own record states. */
  revokedAt: Instant | undefined;
  /** Whether an entry has revoked it. */
  isRevoked: boolean;
  entryHash: string;
}

export function keyOf(record: KeyRecord, entryHash = ""): Key {
  const publicKey = publicKeyFromPem(record.publicKeyPem);
  if (publicKey === null) throw new Error("A key was used before its shape was checked.");
  return {
    id: record.keyId,
    owner: record.owner,
    publicKey,
    registeredAt: instant(record.registeredAt),
    expiresAt: instant(record.expiresAt),
    revokedAt: record.revokedAt === undefined ? undefined : instant(record.revokedAt),
    isRevoked: false,
    entryHash,
  };
}

/** Whether two records say the same, however they spell it. */
export function isSameKey(one: Key, other: Key): boolean {
  const fields = ["id", "owner", "registeredAt", "expiresAt", "revokedAt"] as const;
  return equalBytes(one.publicKey, other.publicKey) && fields.every((field) => one[field] === other[field]);
}

export function signatureFault(document: Signed, key: Key): Fault | undefined {
  if (signatureHolds(document, key.publicKey)) return undefined;
  return fault("INVALID_SIGNATURE", `its signature does not hold under the key '${key.id}'`);
}

export class Keys {
  private readonly byId = new Map<string, Key>();
  private readonly publicKeys = new Set<string>();
  /** The ids under which a reference ledger's keys file has a malformed record, or different ones. */
  private readonly unusable = new Set<string>();

  get(id: string): Key | undefined {
    return this.byId.get(id);
  }

  all(): Iterable<Key> {
    return this.byId.values();
  }

  hasPublicKey(publicKey: Uint8Array): boolean {
    return this.publicKeys.has(toHex(publicKey));
  }

  register(key: Key): void {
    this.byId.set(key.id, key);
    this.publicKeys.add(toHex(key.publicKey));
  }

  revoke(id: string): void {
    const key = this.byId.get(id);
    if (key) key.isRevoked = true;
  }

  /** Takes the keys file of a reference ledger. */
  believe(records: unknown): void {
    if (!list(open({ keyId: text }))(records)) throw new NoVerdict("it is not a list of key records");
    for (const record of records) {
      const [id, key] = [record.keyId, keyRecord(record) && keyOf(record)];
      if (key && isSameKey(key, this.byId.get(id) ?? key)) this.register(key);
      else this.unusable.add(id);
    }
    for (const id of this.unusable) this.byId.delete(id);
    if (records.length > 0 && this.byId.size === 0)
      throw new NoVerdict("none of its key records can be used");
  }

  registered(id: string): Fault | undefined {
    if (this.unusable.has(id))
      return fault("MALFORMED_ARTIFACT", `the keys file has no one sound record of '${id}'`);
    return this.byId.has(id) ? undefined : fault("UNKNOWN_KEY", `the key '${id}' is not registered`);
  }

  ownedBy(id: string, owner: string): Fault | undefined {
    const key = this.byId.get(id);
    if (key === undefined || key.owner === owner) return this.registered(id);
    return fault("KEY_OWNER_MISMATCH", `the key '${id}' is owned by '${key.owner}', and not by '${owner}'`);
  }

  signedBy(document: Signed, id: string, owner: string): (Fault | undefined)[] {
    const key = this.byId.get(id);
    return [this.ownedBy(id, owner), key && signatureFault(document, key)];
  }

  /** A key that is not registered passes, since another test reports that. */
  activeAt(id: string, role: Role, at: Instant): Fault | undefined {
    const key = this.byId.get(id);
    if (key === undefined) return undefined;
    const because = (code: string, state: string) =>
      fault(code, `the key '${id}' ${state} at ${showTime(at)}`);
    if (at < key.registeredAt) return because("KEY_NOT_YET_ACTIVE", "was not yet active");
    if (at >= key.expiresAt) return because(`${role}_KEY_EXPIRED`, "had expired");
    const isRevoked = key.isRevoked || (key.revokedAt !== undefined && key.revokedAt <= at);
    return isRevoked ? because(`${role}_KEY_REVOKED`, "had been revoked") : undefined;
  }
}
