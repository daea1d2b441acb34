// The rules for each result.

import { fault } from "../format/faults.ts";
import { isSameRequest, type Result } from "../format/receipts.ts";
import { instant, latest } from "../format/time.ts";
import { type CallRecord, grantsFrom } from "../replay/records.ts";
import {
  type ArtifactScene,
  type Finding,
  hasHash,
  isAgent,
  knowsExtensions,
  matchesDisclosed,
  type Rules,
  staysActive,
  untimely,
} from "./rule.ts";

/** This ends the result's checks if it fails. */
export const RESULT_LINKS: Rules<ArtifactScene & { result: Result }> = {
  R1: ({ state, result }) =>
    !state.find("call", result.boundaryReceiptId) &&
    fault("RESULT_WITHOUT_VALID_BOUNDARY", `'${result.boundaryReceiptId}' is no earlier, readable call`),
};

interface ResultFacts extends ArtifactScene {
  result: Result;
  call: CallRecord;
}

export const RESULT_RULES: Rules<ResultFacts> = {
  R1: ({ call }) => !call.isAllowed && fault("RESULT_FOR_BLOCKED_BOUNDARY", "its call was refused"),
  R2: ({ result, call }) => isAgent(result.executingAgent, call.agent),
  R3: ({ result, call }) =>
    result.executingAgentKeyId !== call.keyId && fault("KEY_OWNER_MISMATCH", "another key signed its call"),
  R4: ({ state, artifact, result }) =>
    state.keys.signedBy(artifact.signed, result.executingAgentKeyId, result.executingAgent),
  R5: ({ result, ...scene }) =>
    staysActive(scene, result.executingAgentKeyId, "EXECUTING_AGENT", instant(result.completedAt)),
  R6: ({ state, result, call }) =>
    instant(result.completedAt) + state.skew < call.issuedAt && untimely("it completed before its call"),
  R7: ({ result, call }) =>
    !isSameRequest(result.observedRequest, call) &&
    fault("OBSERVED_REQUEST_MISMATCH", "another request ran than was checked"),
  R8: ({ result, call }) => hasHash(call, result.boundaryReceiptHash),
  A5: ({ call }) =>
    call.results.length > 0 && fault("RESULT_WITHOUT_VALID_BOUNDARY", "its call has a result already"),
  A6: ({ state, result, call }) =>
    (state.evidence !== "bundle" || call.results.length === 0) &&
    matchesDisclosed("result", state.settings.disclosures.about(call.id).hashes.result, result.resultHash),
  A8: startsWithItsCall,
  A9: startsUnderLiveGrants,
  A10: ({ state, entry, result, call }) =>
    instant(result.completedAt) > latest(entry.recordedAt, call.issuedAt) + state.skew &&
    untimely("it completed after it was recorded"),
  X1: knowsExtensions,
  X8: ({ call }) => call.isRetry && fault("INVALID_RETRY", "its call is a retry, which must not run"),
};

function startsWithItsCall({ state, result, call }: ResultFacts): Finding {
  const startedAt = instant(result.startedAt);
  const mayBeLate = state.evidence === "reference ledger";
  return [
    startedAt + state.skew < call.issuedAt && untimely("it started before its call"),
    !mayBeLate && startedAt > call.issuedAt + state.skew && untimely("it started long after its call"),
    startedAt > instant(result.completedAt) + state.skew && untimely("it started after it completed"),
  ];
}

function startsUnderLiveGrants({ state, result, call }: ResultFacts): Finding {
  const startedAt = instant(result.startedAt) - (state.evidence === "reference ledger" ? state.skew : 0n);
  if (startedAt <= call.issuedAt || call.parent?.type !== "token") return undefined;
  const ended = grantsFrom(call.parent).find(
    ({ expiresAt, revocation }) => expiresAt <= startedAt || (revocation && revocation.at <= startedAt),
  );
  return ended && untimely(`it started after '${ended.id}' had ended`);
}
