// The audit of a whole ledger. It takes the entries in order, and then gives the verdict on them, or on one artifact.

import type { Entry } from "../format/entries.ts";
import { type Failure, NoVerdict } from "../format/faults.ts";
import type { ArtifactRecord, CallRecord } from "../replay/records.ts";
import { replayEntry, replayUnreadableLine } from "../replay/replay.ts";
import type { State } from "../replay/state.ts";
import { holdsPinnedRequirement } from "../rules/people.ts";
import { Judgement } from "../rules/rule.ts";
import type { Checkpoint } from "../tlog/checkpoint.ts";
import { callsOf, outcomeGaps, verdictOn } from "./artifact.ts";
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
    this.entries += 1;
    this.addFaults(faults, place);
    for (const failure of artifact?.violations ?? []) this.violations.add({ ...failure, ...place });
    if (artifact?.type === "call" || artifact?.type === "result") this.receipts.push(artifact);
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
    judgement.add("N12", holdsPinnedRequirement(this.state));
    this.addFaults([...this.coverage.finish(), ...judgement.failures]);
    const isStray = [...this.state.settings.disclosures.byCall].some(([id, { hashes }]) => {
      const call = this.state.find("call", id);
      return call === undefined || (hashes.result.length > 0 && call.results.length === 0);
    });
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
    const unknown = allowed.filter((call) => state.artifacts.get(call.id) === call && lacksOutcome(call));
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
    if (artifact === undefined) throw new NoVerdict(`No artifact in the ledger has the id '${id}'.`);
    const calls = callsOf(this.state, artifact);
    const results = calls.flatMap((call) => call.results);
    const receipts = new Set([artifact, ...calls, ...results]);
    const backdated = this.clock.violations().map(({ sequenceNumber, line, ...failure }) => failure);
    return verdictOn(artifact, {
      failures: artifact.failures,
      results,
      faults: [...this.faults.items, ...backdated],
      shortfalls: [],
      gaps: listGaps(this.generalGaps(), [
        outcomeGaps(artifact),
        ...[...receipts].map((each) => this.gapsOf(each)),
      ]),
      strict,
    });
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
    const callId = artifact.type === "result" ? artifact.callId : artifact.id;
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

/** A result that is a violation is reported as that, and a retry has no outcome of its own. */
function lacksOutcome({ isRetry, position, results }: CallRecord): boolean {
  const first = results.find((result) => result.position > position);
  return !isRetry && (first === undefined || first.outlivedKey);
}

function distinctSigners(signers: Signer[]): Signer[] {
  return [...new Map(signers.map((signer) => [JSON.stringify(signer), signer])).values()];
}
