// Holds a ledger to the checkpoints that the auditor has, and says how much of it they cover.

import { equalBytes, fromHex } from "../crypto/bytes.ts";
import { broken, type Entry } from "../format/entries.ts";
import type { Failure } from "../format/faults.ts";
import type { State } from "../replay/state.ts";
import { CHECKPOINT_RULES, type Cosigned, checkpointFacts } from "../rules/checkpoints.ts";
import { Judgement } from "../rules/rule.ts";
import type { Checkpoint } from "../tlog/checkpoint.ts";
import { MerkleTree } from "../tlog/merkle.ts";
import { type GapId, gapsWhere } from "./gaps.ts";
import { earliestTimes, type WitnessedClock } from "./witnesses.ts";

export function leafOf(entryHash: string): Uint8Array {
  return fromHex(entryHash) ?? new Uint8Array();
}

export class Coverage {
  /** The size of the largest complete checkpoint. */
  complete = 0;
  private readonly state: State;
  private readonly clock: WitnessedClock;
  private readonly tree = new MerkleTree();
  /** The checkpoints that the replay has not reached, the smallest last. */
  private readonly waiting: Checkpoint[];

  constructor(state: State, clock: WitnessedClock, checkpoints: Checkpoint[]) {
    this.state = state;
    this.clock = clock;
    this.waiting = checkpoints.toSorted((one, other) => other.size - one.size);
  }

  /** Judges the checkpoints that end with this entry, which has just been replayed. */
  takeEntry(entry: Entry): Failure[] {
    if (this.waiting.length === 0) return [];
    this.tree.append(leafOf(entry.entryHash));
    const copies = this.waiting.splice(this.waiting.findLastIndex(({ size }) => size > this.tree.size) + 1);
    const judgement = new Judgement("checkpoint");
    const sound = copies
      .map((copy) => this.judge(copy, judgement))
      .filter((cosigned) => cosigned !== undefined);
    if (sound.length > 0) {
      const times = earliestTimes(sound.flat());
      if (times.size >= this.quorum) this.complete = this.tree.size;
      this.clock.takeTimes(times);
    }
    return judgement.failures;
  }

  /** Judges the checkpoints that cover more than the ledger has. */
  finish(): Failure[] {
    const judgement = new Judgement("checkpoint");
    for (const checkpoint of this.waiting.splice(0).reverse()) this.judge(checkpoint, judgement);
    return judgement.failures;
  }

  gaps(entries: number, isSound: boolean): GapId[] {
    const isClosed = isSound && this.complete > 0;
    return gapsWhere({
      "open-tail": !isClosed,
      "past-checkpoint": isClosed && entries > this.complete,
      "unwitnessed-tail": this.quorum > 0 && entries > this.complete,
    });
  }

  private get quorum(): number {
    return this.state.settings.trust?.quorum ?? 0;
  }

  /** Gives the cosignatures of a checkpoint that passes C1, C3 and C2. */
  private judge(checkpoint: Checkpoint, judgement: Judgement): Cosigned[] | undefined {
    const facts = checkpointFacts(this.state, checkpoint);
    if (!judgement.applyUntilFailure(CHECKPOINT_RULES, facts)) return undefined;
    const matches = checkpoint.size === this.tree.size && equalBytes(checkpoint.rootHash, this.tree.root());
    const cut = `the ledger does not begin with the ${checkpoint.size} entries that a checkpoint covers`;
    return judgement.add("C2", !matches && broken(cut)) ? facts.cosigned : undefined;
  }
}
