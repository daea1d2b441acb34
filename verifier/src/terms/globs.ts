// The test `glob`. See "Tests", "Version 2" and "Narrowing" in docs/grant-format.md.

import { afterLead, isDoubtful, isRefusedByVersion2, SEPARATOR, visibleForm } from "./doubts.ts";
import { DRIVE } from "./paths.ts";

const HIDDEN_SEPARATOR = "a hidden separator";

/** Splits a pattern into single characters and `**`. */
const tokensOf = (pattern: string) =>
  (pattern.match(/\*{2,}|./gsu) ?? []).map((token) => token.replace(/\*{3,}/, "**"));

function takes(wanted: string, given: string): boolean {
  if (wanted === "**") return true;
  if (wanted !== "*" && wanted !== "?") return wanted === given;
  return given !== "/" && given !== "\\" && given !== "**" && (wanted === "*" || given !== "*");
}

/** Follows every way of matching at once, so that no pattern makes it backtrack. */
function matchesTokens(pattern: string, given: string[]): boolean {
  // reached[i] says whether the part of the pattern that has been read can match the first i tokens.
  let reached = [true, ...given.map(() => false)];
  for (const wanted of tokensOf(pattern)) {
    const repeats = wanted.startsWith("*");
    const next = [repeats && reached[0] === true];
    for (const [i, token] of given.entries()) {
      const advances = (repeats ? next[i] : reached[i]) === true && takes(wanted, token);
      next.push(advances || (repeats && reached[i + 1] === true));
    }
    if (!next.includes(true)) return false;
    reached = next;
  }
  return reached.at(-1) === true;
}

export function matchesPattern(text: string, pattern: string): boolean {
  // In text a `*` is one character, which every wildcard takes and nothing else does, as with `?`.
  return matchesTokens(pattern, [...text.replaceAll("*", "?")]);
}

function traitsOf(text: string): string[] {
  const visible = visibleForm(text);
  const start = afterLead(visible);
  const traits = {
    "a root": /^[/\\]/.test(start),
    "a drive's own folder": /^[A-Za-z]:/.test(start) && !DRIVE.test(start),
    "a backslash": text.includes("\\") && !DRIVE.test(text),
    "no name": /(^|[/\\])\.?$/.test(visible),
    [HIDDEN_SEPARATOR]: visible.split(SEPARATOR).length > text.split(SEPARATOR).length,
  };
  return [
    ...[..."-:!^~$%@+"].filter((char) => start.startsWith(char)),
    ...[..."[{|"].filter((char) => visible.includes(char)),
    ...Object.entries(traits).flatMap(([trait, has]) => (has ? [trait] : [])),
  ];
}

function allowedTraits(pattern: string): string[] {
  return [
    ...traitsOf(pattern.replace(/\*{2,}/g, "/")),
    ...(pattern.includes("**") ? [HIDDEN_SEPARATOR] : []),
  ];
}

function allowsAll(pattern: string, traits: string[]): boolean {
  return traits.every((trait) => allowedTraits(pattern).includes(trait));
}

export function matchesAnyGlob(text: string, patterns: string[], version: number): boolean {
  if (isDoubtful(text) || (version === 2 && isRefusedByVersion2(text))) return false;
  const traits = version === 2 ? traitsOf(text) : [];
  return patterns.some((pattern) => allowsAll(pattern, traits) && matchesPattern(text, pattern));
}

/** `version` is that of the wider glob. */
export function globIsWithin(narrower: string, wider: string, version: number): boolean {
  return (
    matchesTokens(wider, tokensOf(narrower)) && (version === 1 || allowsAll(wider, allowedTraits(narrower)))
  );
}
