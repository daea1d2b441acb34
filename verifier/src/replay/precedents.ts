// The latest allowed call to each target in each group of roots, for approval rules with `after`.

import { latest } from "../format/time.ts";
import type { RootRecord } from "./records.ts";

export class Precedents {
  /** A root that names no group is a group by itself. Times are in whole milliseconds. */
  private readonly groups = new Map<string | RootRecord, Map<string, bigint>>();

  lastCall(root: RootRecord, target: string): bigint | undefined {
    return this.groupOf(root).get(target);
  }

  add(root: RootRecord, target: string, at: bigint): void {
    const group = this.groupOf(root);
    group.set(target, latest(at, group.get(target) ?? at));
  }

  takeOver(root: RootRecord, replaced: RootRecord): void {
    for (const target of [...root.document.permittedTargets, ...replaced.document.permittedTargets]) {
      const at = this.lastCall(replaced, target);
      if (at !== undefined) this.add(root, target, at);
    }
  }

  private groupOf(root: RootRecord): Map<string, bigint> {
    const name = root.document.extensions?.group ?? root;
    const group = this.groups.get(name) ?? new Map();
    this.groups.set(name, group);
    return group;
  }
}
