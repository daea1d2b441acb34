// What a verified bundle discloses, as labelled text.

import { isObject, type Json } from "../json/value.ts";

export type Disclosure = [label: string, text: string][];

const PARTS = [
  ["payload", "arguments", "Arguments"],
  ["input", "input", "Further input"],
  ["result", "result", "Result"],
] as const;

/** Leaves out the salt of a proper envelope, and nothing else. */
function contentOf(envelope: Json, key: string): string {
  if (isObject(envelope) && typeof envelope.salt === "string" && Object.keys(envelope).length === 2) {
    if (typeof envelope.text === "string") return envelope.text;
    if (key in envelope) return JSON.stringify(envelope[key], null, 2);
  }
  return JSON.stringify(envelope, null, 2);
}

export function disclosureIn(bundle: Json): Disclosure {
  const disclosed = isObject(bundle) ? bundle.disclosed : null;
  if (!isObject(disclosed)) return [];
  const shown: Disclosure = PARTS.flatMap(([part, key, label]) => {
    const envelope = disclosed[part];
    return envelope === undefined ? [] : [[label, contentOf(envelope, key)]];
  });
  const opened = isObject(disclosed.opening) ? disclosed.opening.opened : null;
  if (isObject(opened)) {
    const lines = Object.entries(opened).map(([field, each]) => {
      const value = isObject(each) ? each.value : undefined;
      return `${field}: ${value === undefined ? "none" : JSON.stringify(value)}`;
    });
    shown.push(["What the proof is about", lines.join("\n")]);
  }
  return shown;
}
