// Builds the page's elements. Text only ever becomes a text node, so nothing in a file can become markup.

import { visible } from "../verdict/words.ts";

export type Child = Node | string;
export type Tone = "good" | "caution" | "bad" | "plain";

export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, ...children: Child[]) {
  const made = document.createElement(tag);
  for (const child of children) made.append(typeof child === "string" ? visible(child) : child);
  return made;
}

/** A name from the evidence. Its direction of writing does not reach the text around it. */
export const quoted = (text: string) => element("bdi", text);

export function lines(text: string): HTMLElement {
  const block = element("pre");
  block.textContent = text.split("\n").map(visible).join("\n");
  return block;
}

export function banner(tone: Tone, headline: string, ...paragraphs: Child[]): HTMLElement {
  const box = element("div", element("h2", headline), ...paragraphs.map((each) => element("p", each)));
  box.className = `banner ${tone}`;
  return box;
}

export function facts(rows: [label: string, ...value: Child[]][]): HTMLElement {
  return element(
    "dl",
    ...rows.flatMap(([label, ...value]) => [element("dt", label), element("dd", ...value)]),
  );
}

/** A heading and its items, or nothing if there are none. */
export function titledList(heading: string, items: Child[][], ...preface: string[]): HTMLElement[] {
  if (items.length === 0) return [];
  const list = element("ul", ...items.map((item) => element("li", ...item)));
  return [element("h3", heading), ...preface.map((each) => element("p", each)), list];
}
