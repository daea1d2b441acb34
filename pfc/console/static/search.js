// The decisions that a filter picks. One request looks through a bounded stretch of the ledger, so this goes on asking.

import { get } from "./api.js";

const PAGE_ROWS = 50;

export class Search {
  // All but the newest stretch, by the entry at which each begins. Following the ledger does not search these again.
  #kept = new Map();
  #edition;

  constructor(query) {
    this.query = query;
  }

  /** `goesOn` is told each entry from which the search continues. If it returns false, the result is null. */
  async page(goesOn) {
    const stretches = [await this.#stretch(this.query.before ?? null)];
    if (stretches[0].edition !== this.#edition) this.#kept.clear();
    this.#edition = stretches[0].edition;
    const kept = new Map();
    const rows = () => stretches.flatMap((stretch) => stretch.rows);
    for (let { next } = stretches[0]; next !== null && rows().length < PAGE_ROWS; { next } = stretches.at(-1)) {
      if (!this.#kept.has(next) && !goesOn(next)) return null;
      kept.set(next, this.#kept.get(next) ?? (await this.#stretch(next)));
      stretches.push(kept.get(next));
    }
    this.#kept = kept;
    const unsearched = {};
    for (const [cause, calls] of stretches.flatMap((stretch) => Object.entries(stretch.unsearched))) {
      unsearched[cause] = (unsearched[cause] ?? 0) + calls;
    }
    return { rows: rows(), next: stretches.at(-1).next, unsearched };
  }

  async #stretch(before) {
    const [lowest = null] = [...this.#kept.keys()].filter((start) => before === null || start < before);
    const stretch = await get("decisions", { ...this.query, before, lowest });
    return { ...stretch, next: stretch.next ?? lowest };
  }
}
