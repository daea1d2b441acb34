// Wording that the terminal and the page share.

import { isPrintable } from "../terms/characters.ts";

const IGNORABLE = /\p{Default_Ignorable_Code_Point}/u;

/** Spells out the characters that could hide text, reorder it or drive a terminal. */
export function visible(text: string): string {
  const spell = (char: string) => `\\u{${char.codePointAt(0)?.toString(16)}}`;
  return text.replace(/[^ -~]/gu, (char) =>
    isPrintable(char) && !IGNORABLE.test(char) ? char : spell(char),
  );
}

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
