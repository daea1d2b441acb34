// The rules for each act.

import { idOfPoint } from "../crypto/credentials.ts";
import { type Act, consentOf, isAnswer } from "../format/acts.ts";
import { broken } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import { GOVERNANCE } from "../format/signed.ts";
import { instant } from "../format/time.ts";
import { keyOf, signatureFault } from "../replay/keys.ts";
import { consentedAct } from "../replay/people.ts";
import { grantsFrom } from "../replay/records.ts";
import type { State } from "../replay/state.ts";
import {
  actHasConsent,
  consenterHasRight,
  consenterSawLatest,
  consentHolds,
  peopleStaySound,
} from "./people.ts";
import { type Finding, type Rules, type Scene, untimely } from "./rule.ts";

export interface ActFacts extends Scene {
  act: Act;
}

/** An act that fails one of these has no effect. */
export const ACT_CONDITIONS: Rules<ActFacts> = {
  L3: isSignedByRight,
  L4: ({ state, act }) => state.keys.activeAt(act.signerKeyId, "ISSUER", instant(act.ledgerHead.capturedAt)),
  L6: fitsEarlierEntries,
  L7: erasesEarlierCalls,
  N5: ({ act, ...scene }) => consentHolds(scene, consentedAct(act)),
  N6: actHasConsent,
  N7: consenterHasRight,
  N8: peopleStaySound,
  N9: consenterSawLatest,
};

export const ACT_RULES: Rules<ActFacts> = {
  L5: ({ state, entry, act: { ledgerHead } }) => {
    const signsHead =
      ledgerHead.sequenceNumber === state.head.position && ledgerHead.headHash === state.head.hash;
    if (!signsHead) return fault("FRESHNESS_VIOLATION", "it does not sign the entry before it");
    const isTimely = state.isWithinSkew(instant(ledgerHead.capturedAt), entry.recordedAt);
    return !isTimely && untimely("it was not signed at the time at which it was recorded");
  },
};

function isSignedByRight({ state, act }: ActFacts): Finding {
  const restsOnConsent =
    consentOf(act) !== undefined && (isAnswer(act) || state.people.required !== undefined);
  if (restsOnConsent && act.kind === "KEY_REGISTERED" && act.signerKeyId === act.key.keyId) {
    return signatureFault(act, keyOf(act.key));
  }
  const owner = state.keys.get(act.signerKeyId)?.owner ?? GOVERNANCE;
  return state.keys.signedBy(
    act,
    act.signerKeyId,
    restsOnConsent || maySign(state, act, owner) ? owner : GOVERNANCE,
  );
}

/** Whether someone other than governance may sign an act. */
function maySign(state: State, act: Act, owner: string): boolean {
  if (act.kind === "KEY_REVOKED") return act.signerKeyId === act.keyId;
  if (isAnswer(act)) return state.approversOf(act).includes(owner);
  const token = act.kind === "REVOCATION" && state.find("token", act.artifactId);
  if (!token) return false;
  return grantsFrom(token).some(
    ({ type, document }) => type === "token" && document.issuer.agentId === owner,
  );
}

function fitsEarlierEntries({ state, act }: ActFacts): Finding {
  const notFound = (id: string) => fault("TOKEN_NOT_FOUND", `'${id}' is no earlier, readable grant`);
  if (act.kind === "KEY_REGISTERED") {
    const key = keyOf(act.key);
    if (state.keys.get(key.id) || state.keys.hasPublicKey(key.publicKey))
      return broken("its key, or its key's id, is not new");
    return (
      state.people.credentials.has(idOfPoint(key.publicKey)) && broken("its key is a person's credential")
    );
  }
  if (act.kind === "KEY_REVOKED") return state.keys.registered(act.keyId);
  if (act.kind === "REVOCATION") {
    // A malformed artifact may have been meant as a grant.
    return (
      !state.findGrant(act.artifactId) && !state.find("malformed", act.artifactId) && notFound(act.artifactId)
    );
  }
  return (
    isAnswer(act) && [
      state.answers.all.has(act.answerId) && broken(`an earlier answer has the id '${act.answerId}'`),
      !state.find("token", act.tokenId) && notFound(act.tokenId),
    ]
  );
}

function erasesEarlierCalls({ state, act }: ActFacts): Finding {
  if (act.kind !== "ERASURE") return undefined;
  const wrong = act.calls.find((id) => !state.find("call", id) || state.erased.has(id));
  if (wrong !== undefined) return broken(`'${wrong}' is no earlier call, or was erased before`);
  return new Set(act.calls).size < act.calls.length && broken("it names a call twice");
}
