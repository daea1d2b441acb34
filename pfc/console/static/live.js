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
  #earlierPages = [];

  /** `paging` names the query's field for a page, and the buttons that go back and on. */
  constructor(name, query, draw, paging = { cursor: "before", back: "Newer", on: "Older" }) {
    Object.assign(this, { name, query, draw, paging });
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
    this.#earlierPages = [];
    this.#ask({ ...changes, [this.paging.cursor]: null });
  }

  #ask(changes) {
    this.query = { ...this.query, ...changes };
    this.refresh().catch((error) => showTrouble(error.message));
  }

  #pager(next) {
    if (next === null && !this.#earlierPages.length) return null;
    const { cursor, back, on } = this.paging;
    const goBack = () => this.#ask({ [cursor]: this.#earlierPages.pop() ?? null });
    const goOn = () => {
      if (this.query[cursor] === next) return;
      this.#earlierPages.push(this.query[cursor] ?? null);
      this.#ask({ [cursor]: next });
    };
    return h(
      "p",
      { class: "actions" },
      button(back, goBack, { disabled: !this.#earlierPages.length, "data-key": "back" }),
      button(on, goOn, { disabled: next === null, "data-key": "on" }),
    );
  }
}
