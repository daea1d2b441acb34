// What a verification gives. Reports and verdicts are the JSON of `pfc verify --json` (docs/auditing.md).
// Any text in them may quote a ledger, so whoever shows it must keep it as text.

import type { Failure } from "../format/faults.ts";
import type { Subject } from "../format/grants.ts";
import type { Argument } from "../json/value.ts";
import type { GapId } from "./gaps.ts";

export type { Failure };

export type Outcome =
  | { exitCode: 2; kind: "none"; reason: string }
  | { exitCode: 0 | 1 | 3; kind: "ledger"; report: Report }
  | { exitCode: 0 | 1 | 3; kind: "artifact"; verdict: Verdict };

export interface Violation extends Failure {
  sequenceNumber: number | null;
  line: number | null;
}

export interface Signer {
  name: string;
  signedWith: "self-asserted" | "passkey" | "SSH key" | "SSH security key";
  id: string;
}

/** The two lists are in the same order. */
export interface Gaps {
  notEstablished: string[];
  gaps: { id: GapId; calls: number }[];
}

/** The verdict on a whole ledger. */
export interface Report extends Gaps {
  ok: boolean;
  origin: string | null;
  entries: number;
  headHash: string;
  calls: { allowed: number; blocked: number; outcomeUnknown: number };
  erasedCalls: number;
  violationCount: number;
  violations: Violation[];
  noteCount: number;
  notes: string[];
  grantedBy: Signer[];
  approvedBy: Signer[];
}

/** The verdict on one artifact of a ledger, or on the call in a bundle. */
export interface Verdict extends Gaps {
  receiptId: string | null;
  valid: boolean;
  chainIntact: boolean;
  freshnessSatisfied: boolean;
  authorizedAtExecution: boolean;
  errors: Failure[];
  grantedBy: Signer | null;
  approvedBy: Signer[];
  /** What the receipts say of the call, if the artifact is a call or a result and there is no violation. */
  call: CallSummary | null;
  /** The artifact's chain from the root down, and a call's results. It is empty after a violation. */
  chain: Link[];
  /** These three are only for a bundle that shows no violation. */
  notes?: string[];
  disclosed?: { arguments?: Argument; input?: Argument; result?: Argument };
  /** The values that the proof of a private call is about. An absent resource is `null`. */
  opened?: Record<string, string | null>;
}

export interface Link {
  kind: "root" | "token" | "call" | "result";
  id: string;
  summary: string[];
}

export interface CallSummary {
  action: string;
  target: string;
  issuedAt: string;
  outcome: "refused" | "success" | "failure" | "unfinished" | "unknown";
  /** Who had signed in, by the gateway's word. */
  subject: Subject | null;
}
