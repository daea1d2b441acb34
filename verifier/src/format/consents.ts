// Credentials, and the consents that people sign with them (docs/people-format.md).

import { credentialId } from "../crypto/credentials.ts";
import { closed, hex, list, type ObjectShape, oneOf, type Shaped, sized, where } from "../json/shape.ts";
import { hash } from "./signed.ts";
import { time } from "./time.ts";

export const name = sized(1, 256);

const part = sized(1, 2048);
export const credential = where(
  closed({ kind: oneOf("ssh", "passkey"), publicKey: part }, { rpId: part, origin: part, handle: part }),
  (value) => credentialId(value) !== null,
);
export type Credential = Shaped<typeof credential>;

const statement = (object: ObjectShape) =>
  object({
    format: oneOf("pfc-consent/1"),
    ledger: hash,
    purpose: oneOf("grant", "approve", "deny", "govern", "sign-in"),
    subjects: list(hash, 1, 256),
    person: name,
    nonce: hex(32),
    expiresAt: time,
  });

const blob = sized(0, 8192);
export const consent = (object: ObjectShape) =>
  object(
    { statement: statement(object), credentialId: name, signature: blob },
    { authenticatorData: blob, clientData: blob },
  );
export type Consent = Shaped<ReturnType<typeof consent>>;
