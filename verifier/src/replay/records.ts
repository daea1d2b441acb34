// What is remembered of each artifact. Calls and results are many, so only what later rules read is kept of them.

import type { Failure } from "../format/faults.ts";
import { type ApprovalRule, binds, type Root, type Subject, type Token } from "../format/grants.ts";
import type { Request } from "../format/receipts.ts";
import type { Instant } from "../format/time.ts";
import type { GapId } from "../verdict/gaps.ts";
import type { Signer } from "../verdict/outcome.ts";
import type { Account } from "./budgets.ts";

/** No valid token lies deeper than this, and no valid call has more calls behind it. */
const MAX_DEPTH = 16;

export interface Judged {
  id: string;
  position: number;
  /** The earlier artifact that it names as its parent, even if it is malformed or of another type. */
  parent: ArtifactRecord | undefined;
  /** Its own failures, and those that it inherits. */
  failures: Failure[];
  /** Those of its failures that fail the audit. */
  violations: Failure[];
  gaps: GapId[];
}

export interface Revocation {
  position: number;
  at: Instant;
  /** The grant had expired already when the entry that requires a person left it out. */
  isMoot?: boolean;
}

interface Grant extends Judged {
  hash: string;
  entryHash: string;
  issuedAt: Instant;
  expiresAt: Instant;
  signerKeyId: string;
  accounts: Account[];
  revocation?: Revocation;
}

export interface RootRecord extends Grant {
  type: "root";
  document: Root;
  grantedBy: Signer;
  validTokens: number;
}

export interface TokenRecord extends Grant {
  type: "token";
  document: Token;
  /** These two are looked up when they are read, so in a broken ledger they may stand after the token. */
  readonly root: RootRecord | undefined;
  readonly parentToken: TokenRecord | undefined;
  /** The call that took each idempotency key. */
  idempotencyKeys: Map<string, CallRecord>;
}

export interface CallRecord extends Judged, Request {
  type: "call";
  /** Its `receiptId`, by which payloads and results name it. A7 holds this to be its `id`. */
  statedId: string;
  hash: string;
  isAllowed: boolean;
  isRetry: boolean;
  tokenId: string;
  agent: string;
  keyId: string;
  subject: Subject | undefined;
  issuedAt: Instant;
  leg: number;
  /** The reasons that a refusal gives. */
  reasons: string[];
  restsOn: CallRecord | undefined;
  approvedBy: Signer[];
  /** The instant at which the first of all that it rests on expires. */
  authorityEnds: Instant | undefined;
  results: ResultRecord[];
  isContinued: boolean;
}

export interface ResultRecord extends Judged {
  type: "result";
  callId: string;
  succeeded: boolean;
  isUnfinished: boolean;
  /** Its only fault is that its key had ended, which is no violation, but leaves the outcome unknown. */
  outlivedKey: boolean;
}

export interface MalformedRecord extends Judged {
  type: "malformed";
}

export type GrantRecord = RootRecord | TokenRecord;
export type ArtifactRecord = GrantRecord | CallRecord | ResultRecord | MalformedRecord;

/** A grant, the tokens above it, and its root. */
export function grantsFrom(grant: GrantRecord): GrantRecord[] {
  if (grant.type === "root") return [grant];
  const grants: GrantRecord[] = [];
  let token: TokenRecord | undefined = grant;
  for (; token && grants.length <= MAX_DEPTH; token = token.parentToken) grants.push(token);
  return grant.root ? [...grants, grant.root] : grants;
}

/** The grants whose terms bind a token's calls. A token that drops all of its parent's terms has failed K1 for that. */
export function grantsWithTerms(token: TokenRecord): GrantRecord[] {
  const { constraints = [], budgets = [], approvals = [], holderKeyId } = token.document.extensions ?? {};
  const hasTerms = constraints.length + budgets.length + approvals.length > 0 || holderKeyId !== undefined;
  return hasTerms ? grantsFrom(token) : [];
}

/** A call, and the calls behind it. */
export function callsFrom(call: CallRecord): CallRecord[] {
  const calls = [call];
  for (let next = call.restsOn; next && calls.length <= MAX_DEPTH; next = next.restsOn) calls.push(next);
  return calls;
}

/** An allowed retry does not run, so its outcome is that of the call that it repeats. A refusal takes no such result. */
export function outcomeOf(call: CallRecord): ResultRecord | undefined {
  const ran = call.isAllowed && call.isRetry ? (call.restsOn ?? call) : call;
  return ran.results[0];
}

export function hasKnownOutcome(call: CallRecord): boolean {
  return outcomeOf(call)?.failures.length === 0;
}

/** The accounts of the budgets that bind a call to this target. */
export function accountsOver(token: TokenRecord, target: string): Account[] {
  return grantsWithTerms(token)
    .flatMap(({ accounts }) => accounts)
    .filter(({ budget }) => binds(budget, target));
}

export function approvalRulesOver(grants: GrantRecord[], target: string): ApprovalRule[] {
  return grants
    .flatMap(({ document }) => document.extensions?.approvals ?? [])
    .filter((rule) => binds(rule, target));
}
