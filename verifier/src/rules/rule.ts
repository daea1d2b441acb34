// What a rule is, how a table of rules is run, and the checks that several rules share.

import type { Entry, Readable } from "../format/entries.ts";
import { type Failure, type Fault, fault } from "../format/faults.ts";
import { type Instant, showTime } from "../format/time.ts";

import type { Role } from "../replay/keys.ts";
import type { GrantRecord } from "../replay/records.ts";
import type { State } from "../replay/state.ts";
import type { GapId } from "../verdict/gaps.ts";

/** What a rule finds: a fault, a gap, several of them, or nothing. So `isWrong && fault(...)` is a whole rule. */
export type Finding = Fault | GapId | false | undefined | Finding[];

/** Rules under their ids in docs/rules.md. Each is a pure function. */
export type Rules<Facts> = Record<string, (facts: Facts) => Finding>;

/** An entry, and the state before it. */
export interface Scene {
  state: State;
  entry: Entry;
}

export interface ArtifactScene<Document = unknown> extends Scene {
  artifact: Readable<string, Document>;
}

export class Judgement {
  readonly failures: Failure[] = [];
  readonly gaps: GapId[] = [];
  readonly artifactId: string;

  constructor(artifactId: string) {
    this.artifactId = artifactId;
  }

  /** Runs every rule, and says whether all of them hold. */
  apply<Facts>(rules: Rules<Facts>, facts: Facts): boolean {
    const before = this.failures.length;
    for (const [id, rule] of Object.entries(rules)) this.add(id, rule(facts));
    return this.failures.length === before;
  }

  /** Runs rules that are marked *ends*, up to the first that fails. */
  applyUntilFailure<Facts>(rules: Rules<Facts>, facts: Facts): boolean {
    return Object.entries(rules).every(([id, rule]) => this.add(id, rule(facts)));
  }

  /** A rule that fails lists no gap. */
  add(rule: string, finding: Finding): boolean {
    const found = flatten(finding);
    const faults = found.filter((each) => typeof each !== "string");
    for (const { code, message } of faults)
      this.failures.push({ code, rule, artifactId: this.artifactId, message });
    if (faults.length === 0) this.gaps.push(...new Set(found as GapId[]));
    return faults.length === 0;
  }
}

function flatten(finding: Finding): (Fault | GapId)[] {
  if (Array.isArray(finding)) return finding.flatMap(flatten);
  return finding ? [finding] : [];
}

export const untimely = (message: string) => fault("TIMING_VIOLATION", message);
export const exceeds = (message: string) => fault("SCOPE_EXCEEDS_PARENT", message);

export function hasHash(parent: { id: string; hash: string } | undefined, stated: string): Finding {
  return (
    parent &&
    parent.hash !== stated &&
    fault("PARENT_HASH_MISMATCH", `it states another hash than '${parent.id}' has`)
  );
}

export function isAgent(actual: string, expected: string): Finding {
  return actual !== expected && fault("AGENT_MISMATCH", `it is by '${actual}', but must be by '${expected}'`);
}

const codePrefix = (grant: GrantRecord) => (grant.type === "root" ? "ROOT_RECEIPT" : "TOKEN");

export function isUnexpired(grant: GrantRecord, at: Instant): Finding {
  return (
    at >= grant.expiresAt &&
    fault(`${codePrefix(grant)}_EXPIRED`, `'${grant.id}' had expired at ${showTime(grant.expiresAt)}`)
  );
}

export function isUnrevoked(grant: GrantRecord): Fault | undefined {
  const { id, revocation } = grant;
  return revocation && fault(`${codePrefix(grant)}_REVOKED`, `entry ${revocation.position} revoked '${id}'`);
}

/** A signer writes its own dates, so its key is tested again at the ledger's time. */
export function staysActive({ state, entry }: Scene, keyId: string, role: Role, dated: Instant): Finding {
  const testsAgain = state.evidence !== "reference ledger" && entry.recordedAt > dated;
  return (
    state.keys.activeAt(keyId, role, dated) ??
    (testsAgain && state.keys.activeAt(keyId, role, entry.recordedAt))
  );
}

export function knowsExtensions({ artifact }: ArtifactScene): Finding {
  return (
    artifact.hasUnknownExtension && fault("UNKNOWN_EXTENSION", "its extensions have a key that is not known")
  );
}

export function matchesDisclosed(part: string, hashes: string[], recorded: string | undefined): Finding {
  return (
    hashes.some((hash) => hash !== recorded) &&
    fault("PAYLOAD_HASH_MISMATCH", `the disclosed ${part} is not the one that was recorded`)
  );
}
