// Everything that is remembered from one entry to the next. Rules read it, and only the replay changes it.

import type { Answer } from "../format/acts.ts";
import type { Call } from "../format/receipts.ts";
import { type Instant, MILLISECOND } from "../format/time.ts";
import type { Trust } from "../format/trust.ts";
import { Answers } from "./answers.ts";
import type { Disclosures } from "./disclosures.ts";
import { Keys } from "./keys.ts";
import { People } from "./people.ts";
import { Precedents } from "./precedents.ts";
import {
  type ArtifactRecord,
  approvalRulesOver,
  type CallRecord,
  type GrantRecord,
  grantsFrom,
  type ResultRecord,
} from "./records.ts";

/** What the auditor gives beside the entries. */
export interface Settings {
  trust: Trust | undefined;
  knownVersions: string[];
  requirePerson: boolean;
  disclosures: Disclosures;
}

export class State {
  readonly settings: Settings;
  readonly evidence: "ledger" | "reference ledger" | "bundle";

  // These come from GENESIS. A reference ledger keeps the defaults.
  origin: string | undefined;
  genesisHash: string | undefined;
  version = "pfc-verifier/0.13.0";
  skew = 5000n * MILLISECOND;

  /** The last entry. A line that is no entry raises only `position`. */
  head = { position: -1, hash: "0".repeat(64), recordedAt: 0n };
  /** Each as its number and its hash, since a broken ledger may use a number twice. */
  readonly passedEntries = new Set<string>();
  /** How many lines have been passed, be they entries or not. */
  passedLines = 0;

  readonly keys = new Keys();
  readonly people = new People();
  readonly answers = new Answers();
  readonly precedents = new Precedents();
  readonly artifacts = new Map<string, ArtifactRecord>();
  /** By the id of their call, the results that stand before it or have none. */
  readonly strayResults = new Map<string, ResultRecord[]>();
  readonly grants: GrantRecord[] = [];
  /** The ids of the roots that a valid root has replaced. */
  readonly replaced = new Set<string>();
  readonly erased = new Set<string>();
  lastReset: number | undefined;

  readonly nonces = new Set<string>();
  readonly nullifiers = new Set<string>();
  /** By signing key, the highest head among its allowed calls. */
  readonly highestHeads = new Map<string, number>();

  constructor(settings: Settings, evidence: State["evidence"]) {
    this.settings = settings;
    this.evidence = evidence;
  }

  /** The readable artifact with this id, if it has this type. */
  find<Type extends ArtifactRecord["type"]>(type: Type, id: string | undefined) {
    const record = id === undefined ? undefined : this.artifacts.get(id);
    return record?.type === type ? (record as Extract<ArtifactRecord, { type: Type }>) : undefined;
  }

  findGrant(id: string): GrantRecord | undefined {
    return this.find("root", id) ?? this.find("token", id);
  }

  /** The approvers that the grants name for the request that an answer is about. */
  approversOf({ tokenId, target }: Answer): string[] {
    const token = this.find("token", tokenId);
    return token ? approvalRulesOver(grantsFrom(token), target).flatMap(({ approvers }) => approvers) : [];
  }

  /** The allowed call that took this call's idempotency key, within its token. */
  holderOfIdempotencyKey({ delegation, idempotencyKey }: Call): CallRecord | undefined {
    if (idempotencyKey === undefined) return undefined;
    return this.find("token", delegation.tokenId)?.idempotencyKeys.get(idempotencyKey);
  }

  passEntry(position: number, hash: string): void {
    this.passedEntries.add(`${position} ${hash}`);
  }

  /** Whether an entry with this number and hash has been passed. */
  hasEntry(position: number, hash: string): boolean {
    const { head } = this;
    if (position === head.position && hash === head.hash) return true;
    // A bundle's `heads` are all known from the start, also those that lie ahead.
    const liesAhead = this.evidence === "bundle" && position >= head.position;
    return !liesAhead && this.passedEntries.has(`${position} ${hash}`);
  }

  isWithinSkew(one: Instant, other: Instant): boolean {
    return one <= other + this.skew && other <= one + this.skew;
  }
}
