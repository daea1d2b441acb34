// The classes of characters in docs/grant-format.md. They are listed so that no verdict depends on a platform's tables.

import { UNICODE_14 } from "./unicode14.ts";

/** Turns a list such as "9-D 85" into the inside of a character class, for a pattern with the flag `u`. */
export const codePoints = (list: string) => list.replace(/[0-9A-F]+/g, "\\u{$&}").replace(/\s/g, "");

export const WHITE_SPACE = codePoints("9-D 1C-20 85 A0 1680 2000-200A 2028-2029 202F 205F 3000");
const CONTROL = codePoints("0-1F 7F-9F D800-DFFF");
const INVISIBLE =
  codePoints(`AD 600-605 61C 6DD 70F 890-891 8E2 180E 200B-200F 202A-202E 2060-2064 2066-206F FEFF
  FFF9-FFFB 110BD 110CD 13430-13438 1BCA0-1BCA3 1D173-1D17A E0001 E0020-E007F`);
const OTHER_UNPRINTABLE = codePoints(`A0 1680 2000-200A 2028-2029 202F 205F 3000
  E000-F8FF FDD0-FDEF FFFE-FFFF F0000-10FFFF`);

const whiteSpace = new RegExp(`[${WHITE_SPACE}]`, "u");
const control = new RegExp(`[${CONTROL}]`, "u");
const invisible = new RegExp(`[${INVISIBLE}]`, "gu");
const unprintable = new RegExp(`[${CONTROL}${INVISIBLE}${OTHER_UNPRINTABLE}]`, "u");
const newer = new RegExp(`[^${codePoints(UNICODE_14)}]`, "u");

export const hasWhiteSpace = (text: string) => whiteSpace.test(text);
export const hasControl = (text: string) => control.test(text);
export const isPrintable = (text: string) => !unprintable.test(text);
export const isOld = (text: string) => !newer.test(text);
export const withoutInvisible = (text: string) => text.replace(invisible, "");

export function trimStart(text: string, drops = hasWhiteSpace): string {
  let start = 0;
  while (start < text.length && drops(text.charAt(start))) start++;
  return text.slice(start);
}

export function trimEnd(text: string, drops = hasWhiteSpace): string {
  let end = text.length;
  while (end > 0 && drops(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

export const trim = (text: string, drops = hasWhiteSpace) => trimEnd(trimStart(text, drops), drops);

/** Gives one answer in every version of Unicode from 14.0, if the text is old. */
export const foldCase = (text: string) => text.normalize("NFKC").toUpperCase().toLowerCase().toUpperCase();
