// What each link of a chain says, in words. It is shown only if there is no violation.

import type { ApprovalRule, Budget, Subject } from "../format/grants.ts";
import { showTime } from "../format/time.ts";
import {
  type ArtifactRecord,
  type CallRecord,
  type GrantRecord,
  hasKnownOutcome,
  outcomeOf,
} from "../replay/records.ts";
import type { Constraint } from "../terms/constraints.ts";
import type { CallSummary, Link } from "./outcome.ts";
import { counted } from "./words.ts";

export function summaryOf(call: CallRecord): CallSummary {
  const { action, target, subject = null } = call;
  return { action, target, issuedAt: showTime(call.issuedAt), outcome: endingOf(call), subject };
}

function endingOf(call: CallRecord): CallSummary["outcome"] {
  if (!call.isAllowed) return "refused";
  if (!hasKnownOutcome(call)) return "unknown";
  const result = outcomeOf(call);
  if (result?.isUnfinished) return "unfinished";
  return result?.succeeded ? "success" : "failure";
}

export function linkOf(record: ArtifactRecord): Link[] {
  return record.type === "malformed" ? [] : [{ kind: record.type, id: record.id, summary: linesOn(record) }];
}

export const showSubject = ({ id, issuer }: Subject) => `${id} at ${issuer}`;

function linesOn(record: GrantRecord | Extract<ArtifactRecord, { type: "call" | "result" }>): string[] {
  if (record.type === "result")
    return [record.isUnfinished ? "unfinished" : record.succeeded ? "success" : "failure"];
  if (record.type === "call") {
    return present([
      `${record.agent} ${record.isAllowed ? "allowed" : "refused"} ${record.action} on ${record.target}`,
      `at ${showTime(record.issuedAt)}`,
      record.subject && `for ${showSubject(record.subject)}`,
    ]);
  }
  const { permittedTargets, permittedActions, extensions = {} } = record.document;
  const [parties, ...ownTerms] = partiesAndOwnTerms(record);
  return present([
    parties,
    `tools: ${permittedTargets.join(", ")}`,
    `actions: ${permittedActions.join(", ")}`,
    `from ${showTime(record.issuedAt)} until ${showTime(record.expiresAt)}`,
    ...(extensions.constraints ?? []).map((each) => `${toolsOf(each)}: ${showConstraint(each)}`),
    ...(extensions.budgets ?? []).map((each) => `${toolsOf(each)}: ${showBudget(each)}`),
    ...(extensions.approvals ?? []).map((each) => `${toolsOf(each)}: ${showApprovalRule(each)}`),
    extensions.holderKeyId !== undefined &&
      `each request must be signed by the key ${extensions.holderKeyId}`,
    ...ownTerms,
  ]);
}

type Line = string | false | undefined;
const present = (lines: Line[]) => lines.filter((line) => typeof line === "string");

/** Who gives to whom, and then the terms that only this type of grant can have. */
function partiesAndOwnTerms(grant: GrantRecord): Line[] {
  if (grant.type === "token") {
    const { issuer, delegatee, extensions: { subject } = {} } = grant.document;
    return [
      `${issuer.agentId} delegates to ${delegatee.agentId}`,
      subject && `only for ${showSubject(subject)}`,
    ];
  }
  const { document, grantedBy } = grant;
  const { privatePolicy, pins = [] } = document.extensions ?? {};
  return [
    `${grantedBy.name} (${grantedBy.signedWith}) authorizes ${document.authorizedAgent}`,
    privatePolicy && `under the private policy ${privatePolicy.commitment}`,
    ...pins.map(({ target }) => `${target}: only while its definition is unchanged`),
  ];
}

const toolsOf = ({ target }: { target?: string }) => target ?? "all tools";
const showField = (field: string[] = []) => (field.length > 0 ? field.join(".") : "the arguments");
const seconds = (milliseconds: number) => counted(milliseconds / 1000, "second");

function showConstraint({ field, optional, test, values }: Constraint): string {
  const operands = values.map((value) => JSON.stringify(value)).join(", ");
  return `${showField(field)}${optional ? ", if given," : ""} must pass the test ${test} ${operands}`;
}

function showBudget({ field, limit, periodMs }: Budget): string {
  const what = field?.length ? `the sum of ${showField(field)}` : "the number of calls";
  return `${what} is at most ${limit}${periodMs === undefined ? "" : ` in any ${seconds(periodMs)}`}`;
}

function showApprovalRule({ quorum, approvers, field, above, unless, after }: ApprovalRule): string {
  return present([
    `a call needs ${counted(quorum, "approval")} by ${approvers.join(" or ")}`,
    above !== undefined && `if ${showField(field)} is above ${above}`,
    unless && `or else ${showConstraint(unless)}`,
    after && `if ${after.target} was called in the last ${seconds(after.withinMs)}`,
  ]).join(", ");
}
