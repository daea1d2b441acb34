// The rules on people: N1 to N9, N11 and N12 (docs/people-format.md).

import { utf8 } from "../crypto/bytes.ts";
import { consentSignatureHolds } from "../crypto/consents.ts";
import { pointOf } from "../crypto/credentials.ts";
import { consentOf, idOfAct, isAnswer } from "../format/acts.ts";
import { fault } from "../format/faults.ts";
import { isSameSubject } from "../format/grants.ts";
import { requestKey } from "../format/receipts.ts";
import type { SeenEntry } from "../format/signed.ts";
import { instant } from "../format/time.ts";
import { canonical } from "../json/canonical.ts";
import type { Consented } from "../replay/people.ts";
import type { State } from "../replay/state.ts";
import type { ActFacts } from "./acts.ts";
import { ANY_ADMIN } from "./approvals.ts";
import type { CallFacts } from "./calls.ts";
import type { RootFacts } from "./roots.ts";
import type { Finding, Scene } from "./rule.ts";
import type { TokenFacts } from "./tokens.ts";

const invalid = (message: string) => fault("INVALID_CONSENT", message);
const required = (message: string) => fault("CONSENT_REQUIRED", message);

export function consentHolds({ state, entry }: Scene, consented: Consented | undefined): Finding {
  if (consented === undefined) return undefined;
  const { consent, purpose, subject } = consented;
  const { statement } = consent;
  const because = (why: string) => invalid(`the consent of '${statement.person}' ${why}`);
  const enrolment = state.people.credentials.get(consent.credentialId);
  if (enrolment?.person !== statement.person || enrolment.hasEnded)
    return because("is by no active credential of theirs");
  if (!consentSignatureHolds(enrolment.credential, consent, utf8(canonical(statement))))
    return because("is not signed");
  if (statement.ledger !== state.genesisHash) return because("is for another ledger");
  if (statement.purpose !== purpose || !statement.subjects.includes(subject))
    return because("is to another thing");
  if (entry.recordedAt >= instant(statement.expiresAt)) return because("had expired");
  return state.people.wasUsed(consented) && because("was used before");
}

export function rootHasConsent({ state, root }: RootFacts): Finding {
  const isDemanded = state.people.required !== undefined || state.settings.requirePerson;
  return isDemanded && !root.extensions?.consent && required("no person consented to it");
}

export function rootMatchesConsent({ state, root }: RootFacts): Finding {
  const { consent, recipient } = root.extensions ?? {};
  if (consent === undefined) return undefined;
  const connectors = state.people.credentials.get(consent.credentialId)?.connectors;
  const beyond =
    connectors && root.permittedTargets.find((target) => !connectors.includes(target.split(":")[0] ?? ""));
  return [
    root.authority.grantedBy !== `human:${consent.statement.person}` &&
      invalid("it names another than who consented"),
    !recipient && invalid("it has a consent, and no recipient"),
    beyond !== undefined && invalid(`the credential that consented may not grant '${beyond}'`),
  ];
}

export function goesToRecipient({ state, token, root, parent }: TokenFacts): Finding {
  if (parent !== root) return undefined;
  const { consent, recipient } = root.document.extensions ?? {};
  const { bearerHash, callerName, subject } = token.extensions ?? {};
  const differs =
    recipient &&
    (recipient.agentId !== token.delegatee.agentId ||
      recipient.bearerHash !== bearerHash ||
      recipient.callerName !== callerName ||
      !isSameSubject(recipient.subject, subject));
  return [
    differs && invalid("it is not for the recipient that its root names"),
    state.people.required && !consent && required("a person is required, and none consented to its root"),
  ];
}

export function actHasConsent({ state, act }: ActFacts): Finding {
  const needsOne = ["KEY_REGISTERED", "CREDENTIAL_ADDED", "CLOCK_RESET", "APPROVAL", "ERASURE"].includes(
    act.kind,
  );
  return (
    state.people.required &&
    needsOne &&
    !consentOf(act) &&
    required("a person is required, and none consented")
  );
}

export function consenterHasRight({ state, act }: ActFacts): Finding {
  const consent = consentOf(act);
  if (consent === undefined) return undefined;
  const { person } = consent.statement;
  const isAdmin = state.people.isByAdmin(consent);
  let hasRight = isAdmin;
  if (act.kind === "CREDENTIAL_REMOVED")
    hasRight ||= state.people.credentials.get(act.credentialId)?.person === person;
  if (isAnswer(act)) {
    const approvers = state.approversOf(act);
    hasRight =
      approvers.includes(person) ||
      (isAdmin && (act.kind === "PERSON_DENIAL" || approvers.includes(ANY_ADMIN)));
  }
  return !hasRight && invalid(`'${person}' has no right to consent to this`);
}

export function peopleStaySound({ state: { people, keys }, act }: ActFacts): Finding {
  if (act.kind === "PERSON_REQUIRED") {
    if (people.required) return invalid("a person is required already");
    const consenting = people.credentials.get(act.consent.credentialId);
    return (
      !(consenting && act.survivors.includes(consenting.entryHash)) &&
      invalid("its admin does not survive it")
    );
  }
  if (act.kind !== "CREDENTIAL_ADDED" && act.kind !== "CREDENTIAL_REMOVED") return undefined;
  const id = idOfAct(act);
  const known = people.credentials.get(id);
  const isAdded = act.kind === "CREDENTIAL_ADDED";
  const point = isAdded && pointOf(act.credential);
  if (point && keys.hasPublicKey(point)) return invalid(`'${id}' is a registered key`);
  if (known === undefined) return !isAdded && invalid(`'${id}' is not enrolled`);
  if (known.hasEnded) return invalid(`'${id}' has ended`);
  if (isAdded && (known.person !== act.person || canonical(known.credential) !== canonical(act.credential))) {
    return invalid(`'${id}' is enrolled already, in another name or form`);
  }
  return !(isAdded && act.admin) && people.isLastAdmin(id) && invalid("it leaves no admin");
}

export function consenterSawLatest({ state, entry, act }: ActFacts): Finding {
  const saw = (what: string, seen: SeenEntry | undefined, last: number | undefined) => [
    seen &&
      !state.hasEntry(seen.sequenceNumber, seen.entryHash) &&
      invalid("it names as seen what is no earlier entry"),
    (last ?? -1) > (seen?.sequenceNumber ?? -1) &&
      invalid(`the person had not seen the ${what} at entry ${last}`),
  ];
  if (act.kind === "PERSON_APPROVAL") {
    const { lastDenial, lastCall } = state.answers.historyOf(requestKey(act.tokenId, act));
    return [saw("denial", act.lastDenial, lastDenial?.position), saw("call", act.lastCall, lastCall)];
  }
  if (act.kind !== "CLOCK_RESET" || !act.consent) return undefined;
  return [
    saw("reset", act.lastReset, state.lastReset),
    (act.notBefore === undefined || instant(act.notBefore) > entry.recordedAt) &&
      invalid("the person did not consent to a time so early"),
  ];
}

export function personStandsBehind({ state, entry, root }: CallFacts): Finding {
  const pinned = state.settings.trust?.personRequired;
  if (pinned && entry.position < pinned.sequenceNumber) return "before-person-required";
  return state.people.required && root.document.extensions?.privatePolicy && "key-approves-policy";
}

/** Rule N12, which runs after the last entry. A bundle gives the size of its checkpoint. */
export function holdsPinnedRequirement(
  { people, settings }: State,
  { size = Infinity, isInPlace = true },
): Finding {
  const pinned = settings.trust?.personRequired;
  if (pinned === undefined || (people.required === undefined && size <= pinned.sequenceNumber))
    return undefined;
  return (
    !(isInPlace && canonical(people.required ?? null) === canonical(pinned)) &&
    fault(
      "TRUST_ROOT_MISMATCH",
      `entry ${pinned.sequenceNumber} is not the one that the trust file pins as requiring a person`,
    )
  );
}
