// Lists that a hostile ledger cannot make grow without end.

import type { Failure } from "../format/faults.ts";

const MAX_LISTED = 1000;

/** Keeps the first items, and counts them all. */
export class Tally<Item> {
  readonly items: Item[] = [];
  count = 0;

  add(item: Item): void {
    if (this.count < MAX_LISTED) this.items.push(item);
    this.count += 1;
  }
}

/** Keeps the first failures, and after those one of each sort, since a verdict's flags depend on the sorts. */
export class Faults {
  readonly items: Failure[] = [];
  private readonly sorts = new Set<string>();

  add(failure: Failure): void {
    const sort = `${failure.rule} ${failure.code}`;
    if (this.items.length < MAX_LISTED || !this.sorts.has(sort)) this.items.push(failure);
    this.sorts.add(sort);
  }
}
