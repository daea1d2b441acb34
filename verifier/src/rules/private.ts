// The rules on private policies: Z1 to Z5, and Z7 (docs/private-proof.md).

import { toHex } from "../crypto/bytes.ts";
import { fault } from "../format/faults.ts";
import { binds, type Root, type Token } from "../format/grants.ts";
import { isAllowed, isFollowUp } from "../format/receipts.ts";
import { SECOND } from "../format/time.ts";
import { policyIsWellFormed } from "../zk/policy.ts";
import { proofHolds } from "../zk/proof.ts";
import type { CallFacts } from "./calls.ts";
import type { RootFacts } from "./roots.ts";
import type { Finding } from "./rule.ts";
import type { TokenFacts } from "./tokens.ts";

const PRIVATE_ACTION = "private.call";
const PRIVATE_TARGET = "private:private";

const unsound = (message: string) => fault("INVALID_POLICY_STATE", message);
const unproven = (message: string) => fault("INVALID_PROOF", message);

export function policyIsSound({ state, root }: RootFacts): Finding {
  const policy = root.extensions?.privatePolicy;
  if (policy === undefined) return undefined;
  const approver = state.keys.get(policy.approverKeyId);
  const isOnly = (names: string[], only: string) => names.length > 0 && names.every((name) => name === only);
  if (approver === undefined || toHex(approver.publicKey) !== policy.approverKey) {
    return fault("UNKNOWN_KEY", "its private policy's approver key is not registered");
  }
  if (!policyIsWellFormed(policy)) return unsound("its private policy is not well formed");
  if (root.extensions?.origin === undefined) return unsound("it has a private policy, and names no origin");
  const namesNoTool =
    isOnly(root.permittedActions, PRIVATE_ACTION) && isOnly(root.permittedTargets, PRIVATE_TARGET);
  return namesNoTool ? leaksNothing(root) : unsound("it names tools beside its private policy");
}

export function tokenKeepsPolicyPrivate({ token, root, parent }: TokenFacts): Finding {
  const isPrivate = root.document.extensions?.privatePolicy !== undefined;
  return [
    isPrivate && leaksNothing(token),
    token.extensions?.callerName !== undefined &&
      !(isPrivate && parent === root) &&
      unsound("it names the caller, though it is not the first token under a private policy"),
  ];
}

/** Of all terms, only a budget on the number of all calls can stand beside a private policy. */
function leaksNothing({ extensions = {} }: Root | Token): Finding {
  const { constraints, approvals, budgets, holderKeyId } = extensions;
  const leaks =
    constraints?.length ||
    approvals?.length ||
    holderKeyId !== undefined ||
    budgets?.some((budget) => !binds(budget, PRIVATE_TARGET) || budget.field?.length);
  return Boolean(leaks) && unsound("it has a term that cannot stand beside a private policy");
}

export function hasProof({ call, root, restsOn }: CallFacts): Finding {
  const needsProof = root.document.extensions?.privatePolicy !== undefined && isAllowed(call);
  if (call.extensions?.policyProof)
    return (!needsProof || isFollowUp(call)) && unproven("it must not have a proof");
  if (!needsProof) return undefined;
  if (!isFollowUp(call)) return fault("PROOF_MISSING", "it has no proof");
  const restsOnNoProof = restsOn?.failures.some(({ rule }) => rule === "Z2" || rule === "Z3");
  if (restsOnNoProof) return fault("PROOF_MISSING", "the call that it rests on has no proof that holds");
  return call.extensions?.continues && "unproven-leg";
}

export function proofIsTrue({ call, root, token, grants, issuedAt }: CallFacts): Finding {
  const { privatePolicy, origin = "" } = root.document.extensions ?? {};
  const proof = call.extensions?.policyProof;
  if (!privatePolicy || !proof) return undefined;
  if (issuedAt > BigInt(proof.notAfter) * SECOND) return unproven("its proof had lapsed");
  const { extensions, delegatee } = (grants.findLast((grant) => grant.type === "token") ?? token).document;
  const { receiptId, nonce, payloadHash } = call;
  const context = { origin, receiptId, tokenHash: token.hash, nonce, payloadHash };
  const holds = proofHolds(privatePolicy, proof, extensions?.callerName ?? delegatee.agentId, context);
  return holds ? "unopened-policy" : unproven("its proof does not hold for its agent and its receipt");
}

export function nullifierIsNew({ state, call }: CallFacts): Finding {
  const proof = call.extensions?.policyProof;
  return (
    proof &&
    state.nullifiers.has(proof.nullifier) &&
    fault("NULLIFIER_ALREADY_USED", "its nullifier is not new")
  );
}

export function approverIsActive({ state, call, root, issuedAt }: CallFacts): Finding {
  const keyId = root.document.extensions?.privatePolicy?.approverKeyId;
  if (keyId === undefined) return undefined;
  const isOwn = state.keys.get(keyId)?.owner === call.executingAgent;
  if (isOwn) return fault("KEY_OWNER_MISMATCH", "the private policy's approver is the gateway itself");
  return state.keys.activeAt(keyId, "ISSUER", issuedAt);
}
