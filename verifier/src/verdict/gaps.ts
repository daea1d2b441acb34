// What evidence can leave open. The ids are those of docs/rules.md.

import type { Gaps } from "./outcome.ts";

const GAPS = {
  unpinned: "That this is the expected ledger: no trust file was given",
  "open-tail": "That the ledger's end was not cut or rewritten: no sound checkpoint shows it",
  "past-checkpoint": "That the entries after the last checkpoint were not cut or rewritten",
  "unwitnessed-tail": "That enough witnesses saw the newest entries",
  "own-clock": "That authority had not expired when it was used: only the gateway's clock says so",
  "dated-ahead": "That budgets per period were kept: witnesses saw entries before their dates",
  "unread-lines": "Anything from the line on at which the audit had to stop",
  "unreadable-payloads": "Anything in the lines of the payload file that cannot be read",
  "stray-payloads": "The truth of the payloads that belong to no receipt in the ledger",
  "reference-keys": "That the keys file is right: a reference ledger records no keys",
  "reference-revokers": "Who revoked each grant: a reference ledger's revocations are not signed",
  "stray-artifacts":
    "Anything about the artifacts that the ledger does not record: its end may have been cut",
  "unknown-outcome": "How the call ended: it has no valid result",
  "client-ran": "That the call ran as it was checked: only the agent's client says so",
  "unseen-arguments": "That the arguments met the constraints: they were not disclosed",
  "unseen-amount": "That a budget was charged the true amount: the arguments were not disclosed",
  "unseen-threshold": "That the amount was too small to need approval: the arguments were not disclosed",
  "unseen-exemption": "That the arguments needed no approval: they were not disclosed",
  "own-interval":
    "That an earlier call was long enough ago to need no approval: only the gateway's clock says so",
  "own-pace": "That budgets per period were kept: only the gateway's clock says so",
  "reset-pace": "That a budget's period had passed: the ledger's clock was set back",
  "unchecked-leg": "That the input of a later round met the constraints, which bind only the arguments",
  "unsigned-leg": "That the holder sent the input of a later round: only the first round is signed",
  "unapproved-leg": "That approvers agreed to the input of a later round: they sign only the arguments",
  "uncharged-leg": "That a call of several rounds took effect only once: later rounds are not charged",
  "undisclosed-arguments": "What the arguments were: only their hash is here",
  "undisclosed-input": "What the input of a later round was: only its hash is here",
  "undisclosed-result": "What the result was: only its hash is here",
  "erased-arguments": "What the arguments were: the ledger records that they were erased",
  "erased-result": "What the result was: the ledger records that it was erased",
  "erased-terms": "That the arguments kept to the grant's terms: the ledger records that they were erased",
  "unopened-policy": "What the private policy allows: a proof shows only that it was obeyed",
  "unopened-call": "That a proof is about the call that was sent: this needs the payload and its opening",
  "unproven-leg": "That the private policy allows a later round: only the first round has a proof",
  "unseen-denial": "That no approval hidden in a proof had been denied: such denials are not recorded",
  "unpinned-people":
    "That the people are who they are said to be: the trust file pins no entry that requires them",
  "before-person-required": "That a person stood behind the call: it was made before one was required",
  "key-approves-policy": "That a person gave the approvals under a private policy: a key signs those",
  "unseen-consents":
    "That no credential ended or lost a right, and no consent was used or denied, outside this bundle",
  "unseen-revocations": "That no grant or key was revoked outside this bundle",
  "unseen-entries":
    "That the nonce was new, that budgets and use limits were kept, and that approvals were unused and " +
    "not withdrawn: these depend on entries outside this bundle",
  "unseen-precedent": "That no call outside this bundle made this one need approval",
  "unseen-predecessor": "That the root which this one replaces had ended, and was replaced only once",
  unwitnessed: "That the ledger has no other history: no trusted witness cosigned the checkpoint",
};

export type GapId = keyof typeof GAPS;

const AFTER_ERASURE: Partial<Record<GapId, GapId>> = {
  "undisclosed-arguments": "erased-arguments",
  "undisclosed-input": "erased-arguments",
  "undisclosed-result": "erased-result",
  "unseen-arguments": "erased-terms",
  "unseen-amount": "erased-terms",
  "unseen-threshold": "erased-terms",
  "unseen-exemption": "erased-terms",
};

export function afterErasure(gap: GapId): GapId {
  return AFTER_ERASURE[gap] ?? gap;
}

/** Takes the gaps of the evidence as a whole, and those of each call. */
export function listGaps(general: GapId[], ofCalls: Iterable<GapId[]>): Gaps {
  const calls = new Map(general.map((id) => [id, 0]));
  for (const gaps of ofCalls) {
    for (const id of new Set(gaps)) calls.set(id, (calls.get(id) ?? 0) + 1);
  }
  const gaps = [...calls].map(([id, calls]) => ({ id, calls }));
  return { notEstablished: gaps.map(({ id }) => GAPS[id]), gaps };
}

/** The gaps whose conditions hold. */
export function gapsWhere(conditions: Partial<Record<GapId, boolean>>): GapId[] {
  return (Object.keys(conditions) as GapId[]).filter((id) => conditions[id]);
}
