// Text that a server might read as something other than it seems. See "Doubtful text" and "Version 2" in
// docs/grant-format.md.

import { codePoints, hasControl, trim, WHITE_SPACE, withoutInvisible } from "./characters.ts";

export const SCHEME = /^[A-Za-z][A-Za-z0-9+.-]+:\/\//;
export const SEPARATOR = /[/\\]/;

const LEAD = new RegExp(`^(?:[${WHITE_SPACE}'"]|\\./+)*`, "u");
const LOOK_ALIKES = Object.entries({
  ".": "2024 FE52 FF0E",
  "..": "2025 FE30",
  "...": "2026 FE19",
  "/": "FF0F",
  "\\": "FE68 FF3C",
  ";": "37E FE14 FE54 FF1B",
  '"': "FF02",
  "'": "FF07",
  "~": "FF5E",
  " ": "A0 2000-200A 202F 205F 3000",
}).map(([plain, list]) => ({ plain, pattern: new RegExp(`[${codePoints(list)}]`, "gu") }));
/** Windows may turn these into separators. */
const SLASH_LOOK_ALIKES = new RegExp(`[${codePoints("A5 2044 20A9 2215 2216")}]`, "gu");

const lenientUtf8 = new TextDecoder("utf-8", { ignoreBOM: true });

function percentDecode(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => {
    const pairs = run.slice(1).split("%");
    return lenientUtf8.decode(Uint8Array.from(pairs, (pair) => Number.parseInt(pair, 16)));
  });
}

export function decode(text: string): string {
  const twice = percentDecode(percentDecode(text));
  return LOOK_ALIKES.reduce((decoded, { plain, pattern }) => decoded.replace(pattern, plain), twice);
}

export const visibleForm = (text: string) => withoutInvisible(decode(text));
export const bareForm = (text: string) => visibleForm(text).replace(/\$\w+|\$[@!]|%\w+%|[{}'"]|^[@+]/g, "");
export const afterLead = (text: string) => text.replace(LEAD, "");

function climbs(text: string): boolean {
  return text.split(SEPARATOR).some((part) => {
    const unquoted = trim(trim(part.split(";", 1).join("")), (char) => char === "'" || char === '"');
    return /^\.\.[. ]*$/.test(unquoted);
  });
}

export function isDoubtful(text: string): boolean {
  const decoded = decode(text);
  return (SCHEME.test(text) && /[?#]/.test(text)) || hasControl(decoded) || climbs(decoded);
}

function hasAlternatives(visible: string): boolean {
  const open = visible.indexOf("{");
  const close = visible.lastIndexOf("}");
  return open >= 0 && open < close && /,|\.\./.test(visible.slice(open, close));
}

function mayMatchParent(part: string): boolean {
  const within = (start: string, end: string) => part.startsWith(start) && part.endsWith(end);
  return within(".[", "]") || within("[", "].") || (within("[", "]") && part.includes("]["));
}

/** What version 2 of both `under` and `glob` refuses, beyond doubtful text. */
export function isRefusedByVersion2(text: string): boolean {
  const decoded = decode(text);
  const visible = withoutInvisible(decoded);
  const bare = bareForm(text).replace(SLASH_LOOK_ALIKES, "/");
  return (
    /[*?`]|[@+!$]\(|\$[{']/.test(visible) ||
    hasAlternatives(visible) ||
    /^[\u00ad\u2010\u2212\uff0d\uff1a]/.test(afterLead(decoded)) ||
    /%u[0-9a-f]{4}|%c[01]%|%[ef]0%8/i.test(text) ||
    decode(decoded) !== decoded ||
    climbs(bare) ||
    bare.split(SEPARATOR).some(mayMatchParent)
  );
}
