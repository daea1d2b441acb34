// The rules for each call, allowed or refused.

import { broken, malformed } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import { type Call, isAllowed, isSameRequest, requestOf } from "../format/receipts.ts";
import { hashOf } from "../format/signed.ts";
import { type Instant, instant } from "../format/time.ts";
import type { Argument } from "../json/value.ts";
import type { CallRecord, GrantRecord, RootRecord, TokenRecord } from "../replay/records.ts";
import type { State } from "../replay/state.ts";
import { approvalsAreUsable, hasQuorums } from "./approvals.ts";
import { callerIsAuthenticated, holderSigned, statesSubject } from "./callers.ts";
import { openingsHold } from "./openings.ts";
import { personStandsBehind } from "./people.ts";
import { approverIsActive, hasProof, nullifierIsNew, proofIsTrue } from "./private.ts";
import {
  type ArtifactScene,
  type Finding,
  hasHash,
  isAgent,
  isUnexpired,
  isUnrevoked,
  knowsExtensions,
  matchesDisclosed,
  type Rules,
  untimely,
} from "./rule.ts";
import { keepsBudgets, keepsConstraints, keepsPins, statesSpending } from "./terms.ts";

export interface BareCallFacts extends ArtifactScene {
  call: Call;
  issuedAt: Instant;
  /** The call's arguments, or `undefined` if they are not disclosed. */
  args: Argument | undefined;
}

/** These run whatever else fails, and they alone can make a refusal a violation. */
export const CALL_ESSENTIALS: Rules<BareCallFacts> = {
  B5: ({ state, artifact, call }) =>
    state.keys.signedBy(artifact.signed, call.executingAgentKeyId, call.executingAgent),
  A1: ({ call }) =>
    [call.verification.result === "PASS", call.verification.errors.length === 0].includes(!isAllowed(call)) &&
    malformed("its status, its result and its errors do not agree"),
  A6: ({ state, call }) => {
    const { hashes } = state.settings.disclosures.about(call.receiptId);
    return [
      matchesDisclosed("payload", hashes.payload, call.payloadHash),
      matchesDisclosed("input", hashes.input, call.extensions?.continues?.inputHash),
    ];
  },
  Z6: openingsHold,
};

/** Each of these ends the call's other checks if it fails. */
export const CALL_LINKS: Rules<BareCallFacts> = {
  B1: ({ state, call: { delegation, root } }) => {
    const token = state.find("token", delegation.tokenId);
    if (!token) return fault("TOKEN_NOT_FOUND", `'${delegation.tokenId}' is no earlier, readable token`);
    return token.document.issuer.parentReceiptId !== root.receiptId && broken("its token has another root");
  },
  B2: ({ state, call: { root } }) => {
    const found = state.find("root", root.receiptId);
    if (!found) return fault("ROOT_RECEIPT_NOT_FOUND", `'${root.receiptId}' is no earlier, readable root`);
    return hasHash(found, root.receiptHash);
  },
  B3: ({ state, call: { delegation } }) =>
    hasHash(state.find("token", delegation.tokenId), delegation.tokenHash),
};

export interface CallFacts extends BareCallFacts {
  token: TokenRecord;
  root: RootRecord;
  /** The token, those above it, and the root. */
  grants: GrantRecord[];
  restsOn: CallRecord | undefined;
}

export const CALL_RULES: Rules<CallFacts> = {
  B4: ({ call, token }) => isAgent(call.executingAgent, token.document.delegatee.agentId),
  B6: ({ state, call, issuedAt }) =>
    state.keys.activeAt(call.executingAgentKeyId, "EXECUTING_AGENT", issuedAt),
  B7: ({ state, token, issuedAt }) =>
    issuedAt + state.skew < token.issuedAt && untimely("it is older than its token"),
  B8: ({ token, issuedAt }) => isUnexpired(token, issuedAt),
  B9: ({ grants }) => grants.filter(({ type }) => type === "token").map(isUnrevoked),
  B10: ({ root, issuedAt }) => isUnexpired(root, issuedAt),
  B11: ({ root }) => isUnrevoked(root),
  B12: ({ state, call }) =>
    state.nonces.has(call.nonce) &&
    !repeatedCall(state, call) &&
    fault("NONCE_ALREADY_SEEN", "an earlier call has its nonce"),
  B13: ({ state, call }) =>
    state.holderOfIdempotencyKey(call) &&
    !repeatedCall(state, call) &&
    fault("IDEMPOTENCY_CONFLICT", "another request has its idempotency key"),
  B14: ({ call, token }) =>
    !token.document.permittedActions.includes(call.requestedAction) &&
    fault("ACTION_NOT_PERMITTED", `its token lacks the action '${call.requestedAction}'`),
  B15: ({ call, token }) =>
    !token.document.permittedTargets.includes(call.requestedTarget) &&
    fault("TARGET_NOT_PERMITTED", `its token lacks the target '${call.requestedTarget}'`),
  B16: headIsFresh,
  A2: hasPolicyHash,
  A3: headIsReal,
  A4: ({ state, entry, call, issuedAt }) =>
    ![issuedAt, instant(call.verification.verifiedAt)].every((at) =>
      state.isWithinSkew(at, entry.recordedAt),
    ) && untimely("its dates are not the time at which it was recorded"),
  X1: knowsExtensions,
  X5: ({ state, call }) =>
    call.extensions?.retryOf !== undefined &&
    call.extensions.retryOf !== repeatedCall(state, call)?.id &&
    fault("INVALID_RETRY", "it does not repeat the call that it says it repeats"),
  X6: continuesLastLeg,
  X7: callerIsAuthenticated,
  X9: ({ call }) => call.extensions?.runBy !== undefined && "client-ran",
  U2: statesSubject,
  K3: keepsConstraints,
  K4: keepsPins,
  Q1: statesSpending,
  Q2: keepsBudgets,
  P1: approvalsAreUsable,
  P2: hasQuorums,
  P3: holderSigned,
  Z2: hasProof,
  Z3: proofIsTrue,
  Z4: nullifierIsNew,
  Z5: approverIsActive,
  N11: personStandsBehind,
};

/** The call of which this one is a safe retry. */
function repeatedCall(state: State, call: Call): CallRecord | undefined {
  const holder = state.holderOfIdempotencyKey(call);
  return holder && isSameRequest(holder, requestOf(call)) ? holder : undefined;
}

const stale = (message: string) => fault("FRESHNESS_VIOLATION", message);

function headIsFresh({ state, call, token }: CallFacts): Finding {
  const { verifiedAt, ledgerHead } = call.verification;
  const age = instant(verifiedAt) - instant(ledgerHead.capturedAt);
  return [
    age > token.document.freshnessBound.maxAgeMs * 1e6 && stale("its head is older than its token allows"),
    ledgerHead.sequenceNumber < (state.highestHeads.get(call.executingAgentKeyId) ?? -Infinity) &&
      stale("its head is below that of an earlier call by its key"),
  ];
}

function headIsReal({ state, call, token }: CallFacts): Finding {
  const { verifiedAt, ledgerHead, freshnessBound } = call.verification;
  return [
    !state.hasEntry(ledgerHead.sequenceNumber, ledgerHead.headHash) && stale("its head is no earlier entry"),
    instant(ledgerHead.capturedAt) > instant(verifiedAt) + state.skew &&
      stale("it saw its head after its check"),
    freshnessBound.maxAgeMs > token.document.freshnessBound.maxAgeMs &&
      stale("its bound is looser than its token's"),
  ];
}

function hasPolicyHash({ state, call, token, root }: CallFacts): Finding {
  const matches = (verifierVersion: string) =>
    call.verification.policyHash ===
    hashOf({
      permittedActions: token.document.permittedActions.toSorted(),
      permittedTargets: token.document.permittedTargets.toSorted(),
      verifierVersion,
      clockSkewToleranceMs: Number(state.skew / 1_000_000n),
      rootReceiptId: root.id,
      tokenId: token.id,
    });
  if (matches(state.version)) return undefined;
  const version = state.settings.knownVersions.find(matches);
  if (version !== undefined)
    return fault("VERIFIER_VERSION_MISMATCH", `it was checked by the version '${version}'`);
  return fault("POLICY_NOT_FOUND", "its policyHash is not the hash of its token's policy");
}

function continuesLastLeg({ call, restsOn }: CallFacts): Finding {
  const continues = call.extensions?.continues;
  if (continues === undefined) return undefined;
  const invalid = (message: string) => fault("INVALID_CONTINUATION", message);
  if (call.extensions?.retryOf !== undefined) return invalid("it is both a retry and a later leg");
  if (restsOn === undefined) return invalid("it continues no allowed call with its token and request");
  if (restsOn.isContinued || continues.leg !== restsOn.leg + 1)
    return invalid("it is not its call's next leg");
  const [result] = restsOn.results;
  const waits = result?.isUnfinished && result.failures.length === 0;
  return !waits && invalid("the leg before it has no valid result that asks for input");
}
