// The part of a page that follows the ledger.

import { get } from "./api.js";
import { button, fill, h } from "./dom.js";

export function showTrouble(content) {
  const banner = document.getElementById("trouble");
  const said = h("span", null, content);
  if (banner.textContent !== said.textContent) fill(banner, said);
  banner.hidden = !content;
}

/** `draw` turns an answer into elements. It runs only when the answer has changed, so a selection survives. */
export class Live {
  element = h("div");
  #asked = 0;
  #drawn;
  #newerPages = [];

  constructor(name, query, draw) {
    Object.assign(this, { name, query, draw });
  }

  async refresh() {
    const asked = ++this.#asked;
    const answer = await get(this.name, this.query);
    const text = JSON.stringify([this.query, answer]);
    if (asked !== this.#asked || text === this.#drawn) return;
    this.#drawn = text;
    fill(this.element, this.draw(answer), this.#pager(answer.next ?? null));
  }

  /** Start again from the newest, with another filter. */
  filter(changes) {
    this.#newerPages = [];
    this.#ask({ ...changes, before: null });
  }

  #ask(changes) {
    this.query = { ...this.query, ...changes };
    this.refresh().catch((error) => showTrouble(error.message));
  }

  #pager(next) {
    if (next === null && !this.#newerPages.length) return null;
    const newer = () => this.#ask({ before: this.#newerPages.pop() ?? null });
    const older = () => {
      if (this.query.before === next) return;
      this.#newerPages.push(this.query.before ?? null);
      this.#ask({ before: next });
    };
    return h(
      "p",
      { class: "actions" },
      button("Newer", newer, { disabled: !this.#newerPages.length, "data-key": "newer" }),
      button("Older", older, { disabled: next === null, "data-key": "older" }),
    );
  }
}
