// The rules on private policies: Z1 to Z7 (docs/private-proof.md).

import { toHex } from "../crypto/bytes.ts";
import { type Opened, opening } from "../format/envelopes.ts";
import { fault } from "../format/faults.ts";
import { binds, type Root, type Token } from "../format/grants.ts";
import { isAllowed, isFollowUp } from "../format/receipts.ts";
import { SECOND } from "../format/time.ts";
import { type Argument, ExactNumber, isObject } from "../json/value.ts";
import { readField } from "../terms/fields.ts";
import { opens } from "../zk/openings.ts";
import { policyIsWellFormed } from "../zk/policy.ts";
import { proofHolds } from "../zk/proof.ts";
import type { BareCallFacts, CallFacts } from "./calls.ts";
import type { RootFacts } from "./roots.ts";
import type { Finding } from "./rule.ts";
import type { TokenFacts } from "./tokens.ts";

const PRIVATE_ACTION = "private.call";
const PRIVATE_TARGET = "private:private";

const unsound = (message: string) => fault("INVALID_POLICY_STATE", message);
const unproven = (message: string) => fault("INVALID_PROOF", message);
const mismatch = (message: string) => fault("OPENING_MISMATCH", message);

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
  if (restsOn?.failures.length !== 0) return fault("PROOF_MISSING", "it rests on no valid call with a proof");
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

export function openingsHold({ state, call, args }: BareCallFacts): Finding {
  const openings = state.settings.disclosures.about(call.receiptId).openings();
  const commitments = call.extensions?.policyProof?.commitments;
  if (!commitments)
    return openings.length > 0 && mismatch("it has no commitments, yet an opening is disclosed");
  const opened: Opened = {};
  for (const each of openings) {
    if (!opening(each) || Object.keys(each.opened).length === 0)
      return mismatch("a disclosed opening is malformed");
    for (const [field, part] of Object.entries(each.opened)) {
      if (!opens(commitments[field as keyof Opened], field, part))
        return mismatch(`the opened ${field} is false`);
    }
    Object.assign(opened, each.opened);
  }
  if (args !== undefined && !agreesWithPayload(opened, args))
    return mismatch("it committed to another call than its payload");
  const isOpened = args !== undefined && opened.connector && opened.tool && opened.resource && opened.amount;
  return [!isOpened && "unopened-call", opened.approved?.value !== "0" && "unseen-denial"];
}

/** Only the opened tool says which of the arguments are the resource and the amount. */
function agreesWithPayload({ connector, tool, resource, amount }: Opened, payload: Argument): boolean {
  if (!connector && !tool) return true;
  if (!isObject(payload)) return false;
  if (connector && connector.value !== payload.connector) return false;
  if (!tool) return true;
  const mapped = (name: string) => readField([name], payload.arguments ?? null)?.[0] ?? null;
  const { fields = {} } = tool;
  return (
    tool.value === payload.tool &&
    (!resource || resource.value === (fields.resource ? mapped(fields.resource) : undefined)) &&
    (!amount || amount.value === (fields.amount ? digitsOf(mapped(fields.amount)) : "0"))
  );
}

function digitsOf(value: Argument): string | null {
  if (value instanceof ExactNumber) return value.text;
  return Number.isSafeInteger(value) ? String(value) : null;
}
