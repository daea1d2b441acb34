// The enrolled credentials, and the consents that have been used (docs/people-format.md).

import { type Act, consentOf } from "../format/acts.ts";
import type { Consent, Credential } from "../format/consents.ts";
import type { Root } from "../format/grants.ts";
import { hashOf, type SeenEntry } from "../format/signed.ts";
import { without } from "../json/value.ts";
import type { Signer } from "../verdict/outcome.ts";

/** A credential, with the rights of its latest enrolment. */
export interface Enrolment {
  person: string;
  admin: boolean;
  connectors: string[] | undefined;
  credential: Credential;
  entryHash: string;
  hasEnded: boolean;
}

/** A consent, with the purpose and the subject that it must have where it stands. */
export interface Consented {
  consent: Consent;
  purpose: string;
  subject: string;
}

export function consentedRoot(root: Root): Consented | undefined {
  const { extensions } = root;
  if (extensions?.consent === undefined) return undefined;
  const subject = hashOf({ ...without(root, "signature"), extensions: without(extensions, "consent") });
  return { consent: extensions.consent, purpose: "grant", subject };
}

export function consentedAct(act: Act): Consented | undefined {
  const consent = consentOf(act);
  if (consent === undefined) return undefined;
  const purpose =
    act.kind === "PERSON_APPROVAL" ? "approve" : act.kind === "PERSON_DENIAL" ? "deny" : "govern";
  return {
    consent,
    purpose,
    subject: hashOf(without(act, "consent", "ledgerHead", "signerKeyId", "signature")),
  };
}

function nameOfUse({ consent: { statement }, subject }: Consented): string {
  return hashOf([statement.person, statement.nonce, subject]);
}

export class People {
  readonly credentials = new Map<string, Enrolment>();
  /** The `PERSON_REQUIRED` that took effect. */
  required: SeenEntry | undefined;
  private readonly uses = new Set<string>();

  wasUsed(consented: Consented): boolean {
    return this.uses.has(nameOfUse(consented));
  }

  use(consented: Consented | undefined): void {
    if (consented) this.uses.add(nameOfUse(consented));
  }

  end(credentialId: string): void {
    const enrolment = this.credentials.get(credentialId);
    if (enrolment) enrolment.hasEnded = true;
  }

  isByAdmin({ credentialId }: Consent): boolean {
    return this.credentials.get(credentialId)?.admin ?? false;
  }

  isLastAdmin(credentialId: string): boolean {
    const admins = [...this.credentials].filter(([, { admin, hasEnded }]) => admin && !hasEnded);
    return admins.length === 1 && admins[0]?.[0] === credentialId;
  }

  signerOf({ statement, credentialId }: Consent): Signer {
    const { kind, publicKey = "" } = this.credentials.get(credentialId)?.credential ?? {};
    const signedWith =
      kind === "passkey" ? kind : publicKey.startsWith("sk-") ? "SSH security key" : "SSH key";
    return { name: statement.person, signedWith, id: credentialId };
  }
}
