// What witnesses' times show about the dates in a ledger: rule C5, and the gaps on time (docs/evidence.md).

import type { Entry } from "../format/entries.ts";
import { earliest, type Instant, SECOND, showTime } from "../format/time.ts";
import type { ArtifactRecord } from "../replay/records.ts";
import type { State } from "../replay/state.ts";
import type { Cosigned } from "../rules/checkpoints.ts";
import { type GapId, gapsWhere } from "./gaps.ts";
import type { Violation } from "./outcome.ts";

/** For each witness that cosigned any copy of a checkpoint, the earliest time at which it did. */
export function earliestTimes(cosigned: Cosigned[]): Map<number, Instant> {
  const earliestOf = new Map<number, Instant>();
  for (const { witness, times } of cosigned) {
    for (const time of times ?? []) earliestOf.set(witness, earliest(time, earliestOf.get(witness) ?? time));
  }
  return earliestOf;
}

export interface Sighting {
  first: Instant;
  seenBy: Instant;
}

export function sightingOf(times: Map<number, Instant>, quorum: number): Sighting | undefined {
  const sorted = [...times.values()].sort((one, other) => Number(one - other));
  const [first, last] = [sorted[0], sorted[Math.max(quorum, 1) - 1]];
  // Witnesses round down to the second.
  return first === undefined || last === undefined ? undefined : { first, seenBy: last + SECOND };
}

export class WitnessedClock {
  private readonly state: State;
  /** Witnesses saw the ledger without its next entry at this time. */
  private floor: Instant = 0n;
  private hasFailedUnderFloor = false;
  private found: { violation: Violation; floor: Instant }[] = [];
  private readonly lastTimes = new Map<number, Instant>();
  /** The earliest end of authority among the allowed calls that no sighting covers yet. */
  private unseenUntil: Instant | undefined;
  private hasSighting = false;
  private sawACallLate = false;
  private isDatedAhead = false;

  constructor(state: State) {
    this.state = state;
  }

  takeEntry(entry: Entry, artifact: ArtifactRecord | undefined): void {
    const bound = this.floor - this.state.skew;
    if (this.hasSighting && entry.recordedAt < bound && !this.hasFailedUnderFloor) {
      this.hasFailedUnderFloor = true;
      this.fail(entry, "TIMING_VIOLATION", `it is dated ${showTime(entry.recordedAt)}`);
    }
    if (artifact?.type !== "call" || artifact.authorityEnds === undefined) return;
    const { parent: token, issuedAt, authorityEnds } = artifact;
    if (token?.type === "token" && issuedAt < token.expiresAt && token.expiresAt <= bound) {
      this.fail(entry, "TOKEN_EXPIRED", `its token expired at ${showTime(token.expiresAt)}`);
    }
    this.unseenUntil = earliest(authorityEnds, this.unseenUntil ?? authorityEnds);
  }

  /** Takes the witnesses' times for a checkpoint that ends with the last entry. */
  takeTimes(times: Map<number, Instant>): void {
    const { skew, head, settings } = this.state;
    const clockWentBack = [...times].some(([witness, time]) => time < (this.lastTimes.get(witness) ?? time));
    for (const [witness, time] of times) this.lastTimes.set(witness, time);
    const sighting = sightingOf(times, settings.trust?.quorum ?? 0);
    if (sighting === undefined) return;
    const { first, seenBy } = sighting;

    const floorWasStale = this.floor > seenBy + skew && !clockWentBack;
    if (floorWasStale) this.found = this.found.filter(({ floor }) => floor <= seenBy + skew);
    if (floorWasStale || this.floor < first) [this.floor, this.hasFailedUnderFloor] = [first, false];
    this.isDatedAhead ||= head.recordedAt > seenBy + skew;
    this.sawACallLate ||= seenBy > (this.unseenUntil ?? seenBy);
    this.hasSighting = true;
    this.unseenUntil = undefined;
  }

  violations(): Violation[] {
    return this.found.map(({ violation }) => violation);
  }

  gaps(): GapId[] {
    const sawAllInTime = this.hasSighting && !this.sawACallLate && this.unseenUntil === undefined;
    return gapsWhere({ "own-clock": !sawAllInTime, "dated-ahead": this.isDatedAhead });
  }

  private fail({ refId, position }: Entry, code: string, what: string): void {
    const message = `${what}, yet at ${showTime(this.floor)} witnesses saw the ledger without it`;
    const violation = { code, rule: "C5", artifactId: refId, message, sequenceNumber: position, line: null };
    this.found.push({ violation, floor: this.floor });
  }
}
