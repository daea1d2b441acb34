// What has been charged to one budget of one grant (docs/grant-format.md, "In a call").
// Times are in whole milliseconds.

import type { Budget } from "../format/grants.ts";
import type { Call } from "../format/receipts.ts";
import { latest } from "../format/time.ts";
import { amountUnits } from "../terms/amounts.ts";
import { sameField } from "../terms/fields.ts";

/** The amount that a call's receipt states for a field. If it states several, the largest counts. */
export function statedAmount(call: Call, field: string[]): bigint | undefined {
  const stated = (call.extensions?.spent ?? []).filter((spent) => sameField(spent.field, field));
  return stated.map(({ amount }) => amountUnits(amount)).sort((one, other) => Number(other - one))[0];
}

/** What a call costs a budget. A receipt that states no amount fails Q1, and costs nothing. */
export function costOf(call: Call, { field = [] }: Budget): bigint {
  return field.length === 0 ? amountUnits("1") : (statedAmount(call, field) ?? 0n);
}

interface Charge {
  at: bigint;
  /** The sum of all earlier charges. */
  before: bigint;
}

export class Account {
  readonly budget: Budget;
  private total = 0n;
  /** In order of time. Old ones stay, since a reset of the clock can make them count again. */
  private charges: Charge[] = [];
  /** The latest time that a reset of the clock has taken from a charge. */
  private takenByReset: bigint | undefined;

  constructor(budget: Budget) {
    this.budget = budget;
  }

  allows(amount: bigint, now: bigint): boolean {
    const uncounted = this.budget.periodMs === undefined ? 0n : this.charges[this.firstCounted(now)]?.before;
    return this.total - (uncounted ?? this.total) + amount <= amountUnits(this.budget.limit);
  }

  charge(amount: bigint, now: bigint): void {
    if (this.budget.periodMs !== undefined) this.charges.push({ at: this.timeOf(now), before: this.total });
    this.total += amount;
  }

  resetClock(now: bigint): void {
    for (const charge of this.charges.slice(this.charges.findLastIndex(({ at }) => at <= now) + 1)) {
      this.takenByReset = latest(this.takenByReset ?? charge.at, charge.at);
      charge.at = now;
    }
  }

  wasHastenedByReset(now: bigint): boolean {
    return this.takenByReset !== undefined && this.takenByReset > this.periodStart(now);
  }

  /** Starts from the matching account of a root that is replaced, if that has one. */
  takeOver(accounts: Account[], keepsTotals: boolean, now: bigint): void {
    const { target, field, periodMs } = this.budget;
    const earlier = accounts.find(
      ({ budget }) =>
        budget.target === target && budget.periodMs === periodMs && sameField(budget.field, field),
    );
    if (earlier === undefined || (periodMs === undefined && !keepsTotals)) return;
    this.total = earlier.total;
    this.takenByReset = earlier.takenByReset;
    this.charges = earlier.charges.slice(earlier.firstCounted(now)).map((charge) => ({ ...charge }));
    const last = earlier.charges.at(-1);
    if (last && this.charges.length === 0) this.charges.push({ at: last.at, before: this.total });
  }

  private timeOf(now: bigint): bigint {
    return latest(now, this.charges.at(-1)?.at ?? now);
  }

  private periodStart(now: bigint): bigint {
    return this.timeOf(now) - BigInt(this.budget.periodMs ?? 0);
  }

  /** The index of the first charge that lies within the period, by bisection. */
  private firstCounted(now: bigint): number {
    const start = this.periodStart(now);
    let [low, high] = [0, this.charges.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.charges[middle]?.at ?? start) > start) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
