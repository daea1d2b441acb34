// The audit of a whole ledger. It takes the entries in order, and then gives the verdict on them, or on one artifact.

import type { Entry } from "../format/entries.ts";
import { type Failure, NoVerdict } from "../format/faults.ts";
import type { ArtifactRecord, CallRecord } from "../replay/records.ts";
import { replayEntry, replayUnreadableLine } from "../replay/replay.ts";
import type { State } from "../replay/state.ts";
import { holdsPinnedRequirement } from "../rules/people.ts";
import { Judgement } from "../rules/rule.ts";
import type { Checkpoint } from "../tlog/checkpoint.ts";
import { callsOf, outcomeGaps, verdictOn, verdictOnNothing } from "./artifact.ts";
import { Coverage } from "./coverage.ts";
import { afterErasure, type GapId, gapsWhere, listGaps } from "./gaps.ts";
import { noteOn } from "./notes.ts";
import type { Outcome, Signer, Violation } from "./outcome.ts";
import { Faults, Tally } from "./tally.ts";
import { WitnessedClock } from "./witnesses.ts";

type Place = Pick<Violation, "sequenceNumber" | "line">;
const NOWHERE: Place = { sequenceNumber: null, line: null };

export class Audit {
  readonly state: State;
  readonly notes = new Tally<string>();
  /** The gaps that reading the files has left. */
  readonly gapsOfFiles = new Set<GapId>();
  /** How many lines have been taken. */
  entries = 0;
  private readonly hasPayloads: boolean;
  private readonly clock: WitnessedClock;
  private readonly coverage: Coverage;
  private readonly violations = new Tally<Violation>();
  /** The violations that count against every artifact. */
  private readonly faults = new Faults();
  /** Every call and result, even one whose id was taken. */
  private readonly receipts: ArtifactRecord[] = [];
  /** By the id that they state, the allowed calls that await a result. A retry has none of its own. */
  private readonly awaited = new Map<string, CallRecord>();
  /** The calls whose result was signed after its key had ended. */
  private readonly outlived: CallRecord[] = [];
  /** Whether the entry that the trust file pins as requiring a person has as many lines before it as its number. */
  private pinIsInPlace = false;

  constructor(state: State, checkpoints: Checkpoint[], hasPayloads: boolean) {
    this.state = state;
    this.hasPayloads = hasPayloads;
    this.clock = new WitnessedClock(state);
    this.coverage = new Coverage(state, this.clock, checkpoints);
  }

  takeEntry(entry: Entry, line: number): void {
    const step = replayEntry(this.state, entry);
    const { faults, artifact } = step;
    const place = { sequenceNumber: entry.position, line };
    const pinned = this.state.settings.trust?.personRequired;
    if (this.entries === pinned?.sequenceNumber) this.pinIsInPlace = entry.entryHash === pinned.entryHash;
    this.entries += 1;
    this.addFaults(faults, place);
    for (const failure of artifact?.violations ?? []) this.violations.add({ ...failure, ...place });
    if (artifact?.type === "call" || artifact?.type === "result") this.receipts.push(artifact);
    if (artifact) this.matchResults(artifact);
    const note = noteOn(this.state, entry, step, this.hasPayloads);
    if (note) this.notes.add(note);
    this.clock.takeEntry(entry, artifact);
    this.addFaults(this.coverage.takeEntry(entry));
  }

  takeUnreadableLine(why: string, line: number): void {
    const { faults } = replayUnreadableLine(this.state, why);
    this.entries += 1;
    this.addFaults(faults, { sequenceNumber: this.state.head.position, line });
  }

  addFaults(faults: Failure[], place = NOWHERE): void {
    for (const fault of faults) {
      this.faults.add(fault);
      this.violations.add({ ...fault, ...place });
    }
  }

  /** Runs the rules that need the whole ledger. */
  finish(): void {
    const judgement = new Judgement("people");
    judgement.add("N12", holdsPinnedRequirement(this.state, { isInPlace: this.pinIsInPlace }));
    this.addFaults([...this.coverage.finish(), ...judgement.failures]);
    const idsOf = (type: string) => new Set(this.receipts.filter((each) => each.type === type).map(callIdOf));
    const [calls, answered] = [idsOf("call"), idsOf("result")];
    const isStray = [...this.state.settings.disclosures.byCall].some(
      ([id, { hashes }]) => !calls.has(id) || (hashes.result.length > 0 && !answered.has(id)),
    );
    if (isStray) this.gapsOfFiles.add("stray-payloads");
  }

  get hasViolation(): boolean {
    return this.violations.count + this.clock.violations().length > 0;
  }

  report(strict: boolean): Outcome {
    const { state, violations, notes, coverage } = this;
    for (const violation of this.clock.violations()) violations.add(violation);
    const calls = this.receipts.filter((receipt) => receipt.type === "call");
    const allowed = calls.filter(({ isAllowed }) => isAllowed);
    const unknown = [...this.outlived, ...this.awaited.values()];
    for (const { id, position } of unknown)
      notes.add(`The call '${id}' at entry ${position} has no known outcome`);
    const gaps = listGaps(
      this.generalGaps(),
      this.receipts.map((receipt) => this.gapsOf(receipt)),
    );
    const ok = violations.count === 0;
    if (ok && coverage.complete > 0)
      notes.add(`A checkpoint covers the entries through ${coverage.complete - 1}`);
    const roots = state.grants.filter((grant) => grant.type === "root");
    return {
      exitCode: !ok ? 1 : strict && gaps.gaps.length + unknown.length > 0 ? 3 : 0,
      kind: "ledger",
      report: {
        ok,
        origin: state.origin ?? null,
        entries: this.entries,
        headHash: state.head.hash,
        calls: {
          allowed: allowed.length,
          blocked: calls.length - allowed.length,
          outcomeUnknown: unknown.length,
        },
        erasedCalls: state.erased.size,
        violationCount: violations.count,
        violations: violations.items,
        noteCount: notes.count,
        notes: notes.items,
        ...gaps,
        grantedBy: ok ? distinctSigners(roots.map(({ grantedBy }) => grantedBy)) : [],
        approvedBy: ok
          ? distinctSigners([...state.answers.approvals.values()].map(({ signer }) => signer))
          : [],
      },
    };
  }

  verdictOn(id: string, strict: boolean): Outcome {
    const artifact = this.state.artifacts.get(id);
    const backdated = this.clock.violations().map(({ sequenceNumber, line, ...failure }) => failure);
    const faults = [...this.faults.items, ...backdated];
    if (artifact === undefined) {
      // A fault in the ledger may be the very reason why the artifact is missing.
      if (faults.length > 0) return verdictOnNothing(faults, listGaps(this.generalGaps(), []));
      throw new NoVerdict(`No artifact in the ledger has the id '${id}'.`);
    }
    const calls = callsOf(this.state, artifact);
    const results = calls.flatMap((call) => call.results);
    const receipts = new Set([artifact, ...calls, ...results]);
    return verdictOn(artifact, {
      failures: artifact.failures,
      results,
      faults,
      shortfalls: [],
      gaps: listGaps(this.generalGaps(), [
        outcomeGaps(artifact),
        ...[...receipts].map((each) => this.gapsOf(each)),
      ]),
      strict,
    });
  }

  /** A result that is a violation is reported as that, so it too ends the wait. */
  private matchResults(artifact: ArtifactRecord): void {
    if (artifact.type === "call" && artifact.isAllowed && !artifact.isRetry)
      this.awaited.set(artifact.statedId, artifact);
    if (artifact.type !== "result") return;
    const call = this.awaited.get(artifact.callId);
    this.awaited.delete(artifact.callId);
    if (call && artifact.outlivedKey) this.outlived.push(call);
  }

  private generalGaps(): GapId[] {
    const { settings, people, evidence } = this.state;
    return [
      ...gapsWhere({
        unpinned: !settings.trust,
        "unpinned-people": people.credentials.size > 0 && !settings.trust?.personRequired,
        "reference-keys": evidence === "reference ledger",
        "reference-revokers": evidence === "reference ledger",
      }),
      ...this.coverage.gaps(this.entries, this.faults.items.length === 0),
      ...this.clock.gaps(),
      ...this.gapsOfFiles,
    ];
  }

  /** The gaps that the rules found for an artifact, and the parts of it that the payload file lacks. */
  private gapsOf(artifact: ArtifactRecord): GapId[] {
    const callId = callIdOf(artifact);
    const { hashes } = this.state.settings.disclosures.about(callId);
    const lacks = (part: keyof typeof hashes) => this.hasPayloads && hashes[part].length === 0;
    const isAllowedCall = artifact.type === "call" && artifact.isAllowed;
    const gaps = artifact.gaps.concat(
      gapsWhere({
        "undisclosed-arguments": isAllowedCall && lacks("payload"),
        "undisclosed-input": isAllowedCall && artifact.leg > 1 && lacks("input"),
        "undisclosed-result": artifact.type === "result" && lacks("result"),
      }),
    );
    return this.state.erased.has(callId) ? gaps.map(afterErasure) : gaps;
  }
}

/** The id under which a payload file has an artifact's parts. */
function callIdOf(artifact: ArtifactRecord): string {
  if (artifact.type === "result") return artifact.callId;
  return artifact.type === "call" ? artifact.statedId : artifact.id;
}

function distinctSigners(signers: Signer[]): Signer[] {
  return [...new Map(signers.map((signer) => [JSON.stringify(signer), signer])).values()];
}
