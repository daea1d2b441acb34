// GENESIS, and the acts: the signed payloads that are not artifacts.

import { credentialId } from "../crypto/credentials.ts";
import { boolean, closed, list, oneOf, open, type Shaped, text, whole } from "../json/shape.ts";
import { consent as consentMadeOf, credential, name } from "./consents.ts";
import { hash, keyRecord, ledgerHead, seenEntry, signature } from "./signed.ts";
import { time } from "./time.ts";

export const LEDGER_FORMAT = "pfc-ledger/1";

export const genesis = open({
  format: oneOf(LEDGER_FORMAT),
  origin: text,
  governanceKey: keyRecord,
  verifierVersion: text,
  clockSkewToleranceMs: whole(0),
  signerKeyId: text,
  signature,
});
export type Genesis = Shaped<typeof genesis>;

/** A reference ledger's revocation has only these fields. */
export const revocation = { artifactId: text, revokedAt: time, reason: text, revokedBy: text };

const consent = consentMadeOf(closed);
const act = { kind: text, ledgerHead, signerKeyId: text, signature };
const answer = {
  ...act,
  answerId: text,
  requestId: text,
  tokenId: text,
  action: text,
  target: text,
  payloadHash: hash,
  expiresAt: time,
  reason: text,
};

export const ACTS = {
  KEY_REGISTERED: open({ ...act, key: keyRecord }, { consent }),
  KEY_REVOKED: open({ ...act, keyId: text, revokedAt: time, reason: text }),
  REVOCATION: open({ ...act, ...revocation }),
  CLOCK_RESET: open({ ...act, reason: text }, { notBefore: time, lastReset: seenEntry, consent }),
  APPROVAL: open(answer),
  DENIAL: open(answer),
  PERSON_APPROVAL: open({ ...answer, consent }, { lastDenial: seenEntry, lastCall: seenEntry }),
  PERSON_DENIAL: open({ ...answer, consent }),
  CREDENTIAL_ADDED: closed(
    { ...act, person: name, admin: boolean, credential },
    { connectors: list(text), consent },
  ),
  CREDENTIAL_REMOVED: open({ ...act, credentialId: text, reason: text, consent }),
  PERSON_REQUIRED: closed({ ...act, survivors: list(hash), consent }),
  ERASURE: closed({ ...act, calls: list(text, 1), reason: text }, { consent }),
};

export type ActKind = keyof typeof ACTS;
export type Act<Kind extends ActKind = ActKind> = {
  [K in Kind]: Shaped<(typeof ACTS)[K]> & { kind: K };
}[Kind];
export type Answer = Act<"APPROVAL" | "DENIAL" | "PERSON_APPROVAL" | "PERSON_DENIAL">;

export function isActKind(kind: string): kind is ActKind {
  return Object.hasOwn(ACTS, kind);
}

export function isAnswer(act: Act): act is Answer {
  return ["APPROVAL", "DENIAL", "PERSON_APPROVAL", "PERSON_DENIAL"].includes(act.kind);
}

/** On the kinds that take no consent, a field of that name is unknown, and so ignored. */
export function consentOf(act: Act) {
  switch (act.kind) {
    case "KEY_REVOKED":
    case "REVOCATION":
    case "APPROVAL":
    case "DENIAL":
      return undefined;
    default:
      return act.consent;
  }
}

/** The `refId` that an act's entry must have. */
export function idOfAct(act: Act): string {
  switch (act.kind) {
    case "KEY_REGISTERED":
      return act.key.keyId;
    case "KEY_REVOKED":
      return act.keyId;
    case "REVOCATION":
      return act.artifactId;
    case "CLOCK_RESET":
      return "clock";
    case "CREDENTIAL_ADDED":
      return credentialId(act.credential) ?? "";
    case "CREDENTIAL_REMOVED":
      return act.credentialId;
    case "PERSON_REQUIRED":
      return "people";
    case "ERASURE":
      return "payloads";
    default:
      return act.answerId;
  }
}
