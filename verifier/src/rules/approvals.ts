// The rules on approvals: P1 and P2 (docs/grant-format.md).

import { type Fault, fault } from "../format/faults.ts";
import type { ApprovalRule } from "../format/grants.ts";
import { isAllowed, isFollowUp, requestKey, requestOf } from "../format/receipts.ts";
import { wholeMilliseconds } from "../format/time.ts";
import type { Approval } from "../replay/answers.ts";
import { statedAmount } from "../replay/budgets.ts";
import { approvalRulesOver, grantsWithTerms } from "../replay/records.ts";
import { amountOfField, amountUnits } from "../terms/amounts.ts";
import { constraintHolds } from "../terms/constraints.ts";
import type { GapId } from "../verdict/gaps.ts";
import type { CallFacts } from "./calls.ts";
import type { Finding } from "./rule.ts";

/** The name in an approval rule for which an admin may stand. */
export const ANY_ADMIN = "approver";

export function approvalsAreUsable(facts: CallFacts): Finding {
  return facts.call.extensions?.approvals?.map((id) => {
    const approval = facts.state.answers.approvals.get(id);
    return approval
      ? whyUnusable(approval, facts)
      : fault("INVALID_APPROVAL", `'${id}' is no earlier approval`);
  });
}

function whyUnusable(approval: Approval, { state, call, token, issuedAt }: CallFacts): Fault | undefined {
  const { signer, position } = approval;
  const invalid = (why: string, code = "INVALID_APPROVAL") =>
    fault(code, `the approval '${approval.id}' ${why}`);
  const { lastDenial, lastCall = -1 } = state.answers.historyOf(approval.requestKey);

  if (approval.requestKey !== requestKey(token.id, requestOf(call))) return invalid("is of another request");
  if (approval.isUsed || lastCall > position) return invalid("is spent", "APPROVAL_ALREADY_USED");
  if (issuedAt >= approval.expiresAt) return invalid("had expired");
  if (lastDenial && lastDenial.position > position) return invalid("was withdrawn by a denial");
  if (approval.isByPerson) {
    return state.people.credentials.get(signer.id)?.hasEnded
      ? invalid("is by an ended credential")
      : undefined;
  }
  if (state.people.required) return invalid("is by a key, though a person is required");
  if (state.keys.activeAt(signer.id, "ISSUER", issuedAt)) return invalid("is by a key that is not active");
  return signer.name === call.executingAgent ? invalid("is the gateway's own") : undefined;
}

export function hasQuorums(facts: CallFacts): Finding {
  const { state, call, token, issuedAt } = facts;
  const rules = approvalRulesOver(grantsWithTerms(token), call.requestedTarget);
  if (rules.length === 0) return undefined;
  if (isFollowUp(call)) return call.extensions?.continues && "unapproved-leg";

  const history = state.answers.historyOf(requestKey(token.id, requestOf(call)));
  // A refusal cannot show that it lacked approvals by leaving them out.
  const counted = history.approvals.filter(
    ({ id }) => !isAllowed(call) || call.extensions?.approvals?.includes(id),
  );
  const usable = counted.filter((approval) => !whyUnusable(approval, facts));
  const { lastDenial } = history;
  const isLatestAnswer = lastDenial && lastDenial.position > (history.approvals.at(-1)?.position ?? -1);
  const lacking =
    isLatestAnswer && issuedAt < lastDenial.expiresAt
      ? fault("APPROVAL_DENIED", `entry ${lastDenial.position} denied its request`)
      : fault("APPROVAL_REQUIRED", "it lacks the approvals that a grant demands");
  return rules.map((rule) => {
    if (seatsFilled(rule, usable) >= rule.quorum) return undefined;
    const applies = ruleApplies(rule, facts);
    return applies === true ? lacking : applies;
  });
}

function seatsFilled({ approvers }: ApprovalRule, approvals: Approval[]): number {
  const names = new Set(approvals.map(({ signer }) => signer.name));
  if (approvals.some(({ isByAdmin, signer }) => isByAdmin && !approvers.includes(signer.name)))
    names.add(ANY_ADMIN);
  return [...new Set(approvers)].filter((name) => names.has(name)).length;
}

/** Whether a rule applies to the call, or the gap that leaves this open. */
function ruleApplies({ field = [], above, unless, after }: ApprovalRule, facts: CallFacts): boolean | GapId {
  const { state, entry, call, root, args } = facts;
  if (above !== undefined) {
    if (args === undefined)
      return (statedAmount(call, field) ?? 0n) > amountUnits(above) || "unseen-threshold";
    const amount = amountOfField(field, args);
    return amount === null || amount > amountUnits(above);
  }
  if (unless) return args === undefined ? "unseen-exemption" : !constraintHolds(unless, args);
  if (after) {
    const last = state.precedents.lastCall(root, after.target);
    if (last !== undefined && wholeMilliseconds(entry.recordedAt) - last < after.withinMs) return true;
    return state.evidence === "bundle" ? "unseen-precedent" : last !== undefined && "own-interval";
  }
  return true;
}
