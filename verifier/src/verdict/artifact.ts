// The verdict on one artifact, which ledgers and bundles share (docs/verdict-format.md).

import type { Failure } from "../format/faults.ts";
import { type ArtifactRecord, type CallRecord, callsFrom, hasKnownOutcome } from "../replay/records.ts";
import type { State } from "../replay/state.ts";
import { isUnrevoked } from "../rules/rule.ts";
import { linkOf, summaryOf } from "./chain.ts";
import { type GapId, gapsWhere } from "./gaps.ts";
import type { Gaps, Outcome } from "./outcome.ts";

const INTEGRITY_CODES = new Set([
  "INVALID_SIGNATURE",
  "UNKNOWN_KEY",
  "MALFORMED_ARTIFACT",
  "CHAIN_INTEGRITY_VIOLATION",
  "KEY_OWNER_MISMATCH",
  "AGENT_MISMATCH",
  "ROOT_RECEIPT_NOT_FOUND",
  "TOKEN_NOT_FOUND",
  "PARENT_HASH_MISMATCH",
  "PAYLOAD_HASH_MISMATCH",
  "OBSERVED_REQUEST_MISMATCH",
  "RESULT_WITHOUT_VALID_BOUNDARY",
  "RESULT_FOR_BLOCKED_BOUNDARY",
]);

/** The artifact, its parent, and so on. */
function chainOf(artifact: ArtifactRecord | undefined): ArtifactRecord[] {
  const chain: ArtifactRecord[] = [];
  for (let next = artifact; next; next = next.parent) chain.push(next);
  return chain;
}

/** The call that an artifact is, or is a result of, and the calls behind that. */
export function callsOf(state: State, artifact: ArtifactRecord): CallRecord[] {
  const call = state.find("call", artifact.type === "result" ? artifact.callId : artifact.id);
  if (call === undefined) return [];
  return call.isAllowed ? callsFrom(call) : [call];
}

export function outcomeGaps(artifact: ArtifactRecord): GapId[] {
  return gapsWhere({
    "unknown-outcome": artifact.type === "call" && artifact.isAllowed && !hasKnownOutcome(artifact),
  });
}

export interface Evidence {
  /** The artifact's own failures, and those that it inherits. */
  failures: Failure[];
  /** The results of its call and of the calls behind that, wherever they stand. */
  results: ArtifactRecord[];
  /** The violations that count against every artifact. */
  faults: Failure[];
  /** What makes the artifact not valid, though it is nobody's violation. */
  shortfalls: Failure[];
  gaps: Gaps;
  strict: boolean;
}

/** For a bundle that cannot be read, or an artifact that a faulty ledger lacks. */
export function verdictOnNothing(faults: Failure[], gaps: Gaps): Outcome {
  return verdictOn(undefined, { failures: [], results: [], faults, shortfalls: [], gaps, strict: false });
}

export function verdictOn(
  artifact: ArtifactRecord | undefined,
  evidence: Evidence,
): Extract<Outcome, { kind: "artifact" }> {
  const chain = chainOf(artifact);
  const call = chain.find((record) => record.type === "call");
  const calls = call ? callsFrom(call) : [];
  const related = [...chain.filter(({ type }) => type === "root" || type === "token"), ...evidence.results];
  const violations = [...related.flatMap((record) => record.violations), ...evidence.faults];
  const isViolation = violations.length > 0 || chain.some((record) => record.violations.length > 0);

  const found = [...evidence.failures, ...violations, ...evidence.shortfalls];
  const atExecution = distinct([...found, ...unconfirmedReasons(call, found)]);
  const errors = [...atExecution, ...laterRevocations(chain)];
  const valid = errors.length === 0;
  const isComplete = valid && !(evidence.strict && evidence.gaps.gaps.length > 0);
  return {
    exitCode: isViolation ? 1 : isComplete ? 0 : 3,
    kind: "artifact",
    verdict: {
      receiptId: artifact?.id ?? null,
      valid,
      chainIntact: !errors.some(({ code }) => INTEGRITY_CODES.has(code)),
      freshnessSatisfied: !errors.some(({ code }) => code === "FRESHNESS_VIOLATION"),
      authorizedAtExecution: atExecution.length === 0,
      errors,
      ...evidence.gaps,
      grantedBy: isViolation ? null : (chain.find((record) => record.type === "root")?.grantedBy ?? null),
      approvedBy: isViolation ? [] : calls.toReversed().flatMap(({ approvedBy }) => approvedBy),
      call: call && !isViolation ? summaryOf(call) : null,
      chain: isViolation
        ? []
        : [...new Set([...chain.toReversed(), ...(call?.results ?? [])])].flatMap(linkOf),
    },
  };
}

function distinct(failures: Failure[]): Failure[] {
  const keyed = failures.map(
    (each) => [JSON.stringify([each.rule, each.code, each.artifactId, each.message]), each] as const,
  );
  return [...new Map(keyed).values()];
}

/** The reasons that a refusal gives, and that the replay did not find. */
export function unconfirmedReasons(call: CallRecord | undefined, found: Failure[]): Failure[] {
  if (call === undefined) return [];
  const confirmed = new Set(found.map(({ code }) => code));
  return call.reasons
    .filter((code) => !confirmed.has(code))
    .map((code) => ({
      code,
      rule: "recorded",
      artifactId: call.id,
      message: "only the gateway gives this reason",
    }));
}

function laterRevocations(chain: ArtifactRecord[]): Failure[] {
  return chain.flatMap((grant, index) => {
    if (grant.type !== "root" && grant.type !== "token") return [];
    const [{ revocation }, revoked] = [grant, isUnrevoked(grant)];
    if (!revocation || !revoked || revocation.isMoot) return [];
    const failsByIt = ({ type, position, failures }: ArtifactRecord) =>
      type !== "result" &&
      position > revocation.position &&
      failures.some(({ code }) => code === revoked.code);
    if (chain.slice(0, index).some(failsByIt)) return [];
    return [{ ...revoked, rule: grant.type === "root" ? "B11" : "B9", artifactId: grant.id }];
  });
}
