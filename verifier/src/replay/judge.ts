// Runs the rules on an artifact, and makes the record by which later entries will know it.

import { type Artifact, malformed } from "../format/entries.ts";
import type { Failure } from "../format/faults.ts";
import type { Root, Token } from "../format/grants.ts";
import { type Call, isAllowed, isSameRequest, type Result, requestOf } from "../format/receipts.ts";
import { instant } from "../format/time.ts";
import { CALL_ESSENTIALS, CALL_LINKS, CALL_RULES } from "../rules/calls.ts";
import { RESULT_LINKS, RESULT_RULES } from "../rules/results.ts";
import { ROOT_RULES } from "../rules/roots.ts";
import { type ArtifactScene, Judgement, type Scene } from "../rules/rule.ts";
import { TOKEN_LINKS, TOKEN_RULES } from "../rules/tokens.ts";
import { endOfAuthority } from "./authority.ts";
import { Account } from "./budgets.ts";
import {
  type ArtifactRecord,
  type CallRecord,
  grantsFrom,
  type Judged,
  type ResultRecord,
  type RootRecord,
  type TokenRecord,
} from "./records.ts";

/** So that a hostile ledger cannot make the lists grow without end. */
const MAX_INHERITED = 64;

export function judgeArtifact(scene: Scene, artifact: Artifact): ArtifactRecord {
  const judgement = new Judgement(scene.entry.refId);
  switch (artifact.type) {
    case "root":
      return judgeRoot({ ...scene, artifact }, judgement);
    case "token":
      return judgeToken({ ...scene, artifact }, judgement);
    case "call":
      return judgeCall({ ...scene, artifact }, judgement);
    case "result":
      return judgeResult({ ...scene, artifact }, judgement);
    case "malformed":
      judgement.add("M1", malformed(artifact.why));
      return { type: "malformed", ...judged(scene, judgement) };
  }
}

function judged({ state, entry }: Scene, own: Judgement, parentId?: string, restsOn?: CallRecord): Judged {
  const parent = parentId === undefined ? undefined : state.artifacts.get(parentId);
  const ancestor = restsOn ?? parent;
  const inherit = ({ message, ...failure }: Failure) => ({
    ...failure,
    artifactId: own.artifactId,
    message: message.startsWith("inherited from ") ? message : `inherited from '${ancestor?.id}': ${message}`,
  });
  const failures = [...own.failures, ...(ancestor?.failures.slice(0, MAX_INHERITED).map(inherit) ?? [])];
  return {
    id: own.artifactId,
    position: entry.position,
    parent,
    failures,
    violations: failures,
    gaps: own.gaps,
  };
}

function grantFields({ entry, artifact: { document: grant, hash } }: ArtifactScene<Root | Token>) {
  return {
    hash,
    entryHash: entry.entryHash,
    issuedAt: instant(grant.issuedAt),
    expiresAt: instant(grant.expiresAt),
    accounts: (grant.extensions?.budgets ?? []).map((budget) => new Account(budget)),
  };
}

function judgeRoot(scene: ArtifactScene<Root>, judgement: Judgement): RootRecord {
  const root = scene.artifact.document;
  judgement.apply(ROOT_RULES, { ...scene, root });
  const consent = root.extensions?.consent;
  return {
    type: "root",
    ...judged(scene, judgement),
    ...grantFields(scene),
    document: root,
    signerKeyId: root.issuerKeyId,
    grantedBy: consent
      ? scene.state.people.signerOf(consent)
      : { name: root.authority.grantedBy, signedWith: "self-asserted", id: root.issuerKeyId },
    validTokens: 0,
  };
}

function judgeToken(scene: ArtifactScene<Token>, judgement: Judgement): TokenRecord {
  const token = scene.artifact.document;
  const { state } = scene;
  const [rootId, parentId] = [token.issuer.parentReceiptId, token.extensions?.parent?.tokenId];
  const root = state.find("root", rootId);
  if (judgement.applyUntilFailure(TOKEN_LINKS, { ...scene, token }) && root) {
    judgement.apply(TOKEN_RULES, { ...scene, token, root, parent: state.find("token", parentId) ?? root });
  }
  return {
    type: "token",
    ...judged(scene, judgement, parentId ?? rootId),
    ...grantFields(scene),
    document: token,
    signerKeyId: token.issuer.keyId,
    get root() {
      return state.find("root", rootId);
    },
    get parentToken() {
      return state.find("token", parentId);
    },
    idempotencyKeys: new Map(),
  };
}

function judgeCall(scene: ArtifactScene<Call>, judgement: Judgement): CallRecord {
  const call = scene.artifact.document;
  const { state } = scene;
  const { tokenId } = call.delegation;
  const { retryOf, continues, approvals = [] } = call.extensions ?? {};
  const [token, root] = [state.find("token", tokenId), state.find("root", call.root.receiptId)];
  const named = state.find("call", retryOf ?? continues?.receiptId);
  const restsOn =
    named?.isAllowed && named.tokenId === tokenId && isSameRequest(named, requestOf(call))
      ? named
      : undefined;
  const args = state.settings.disclosures.about(call.receiptId).argumentsOf(call);
  const facts = { ...scene, call, issuedAt: instant(call.issuedAt), args };

  judgement.apply(CALL_ESSENTIALS, facts);
  const essential = [...judgement.failures];
  if (judgement.applyUntilFailure(CALL_LINKS, facts) && token && root) {
    judgement.apply(CALL_RULES, { ...facts, token, root, grants: grantsFrom(token), restsOn });
  }
  return {
    type: "call",
    ...judged(scene, judgement, tokenId, restsOn),
    ...(isAllowed(call) ? {} : { violations: essential, gaps: [] }),
    ...requestOf(call),
    statedId: call.receiptId,
    hash: scene.artifact.hash,
    isAllowed: isAllowed(call),
    isRetry: retryOf !== undefined,
    tokenId,
    agent: call.executingAgent,
    keyId: call.executingAgentKeyId,
    subject: call.extensions?.subject,
    issuedAt: facts.issuedAt,
    leg: continues?.leg ?? 1,
    reasons: isAllowed(call) ? [] : call.verification.errors,
    restsOn,
    approvedBy: approvals.flatMap((id) => state.answers.approvals.get(id)?.signer ?? []),
    authorityEnds: isAllowed(call) ? endOfAuthority(state, call) : undefined,
    results: state.strayResults.get(scene.entry.refId) ?? [],
    isContinued: false,
  };
}

function judgeResult(scene: ArtifactScene<Result>, judgement: Judgement): ResultRecord {
  const result = scene.artifact.document;
  const { state } = scene;
  const call = state.find("call", result.boundaryReceiptId);
  if (judgement.applyUntilFailure(RESULT_LINKS, { ...scene, result }) && call) {
    judgement.apply(RESULT_RULES, { ...scene, result, call });
  }
  const record = judged(scene, judgement, result.boundaryReceiptId);
  // A call that is in flight when its key ends still gets its result. What a result inherits was reported at its call.
  const outlivedKey =
    state.evidence !== "reference ledger" &&
    record.failures.every(({ rule, code }) => rule === "R5" && code !== "KEY_NOT_YET_ACTIVE");
  return {
    type: "result",
    ...record,
    violations: outlivedKey ? [] : judgement.failures,
    outlivedKey: outlivedKey && judgement.failures.length > 0,
    callId: result.boundaryReceiptId,
    succeeded: result.outcome === "SUCCESS",
    isUnfinished: result.extensions?.unfinished ?? false,
  };
}
