// JSON for people to read.

import { ExactNumber } from "./value.ts";

/** As `JSON.stringify` with an indent of two, but an exact number keeps all of its digits. */
export function printed(value: unknown, indent = ""): string {
  if (value instanceof ExactNumber) return value.text;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const items = Object.entries(value).map(
    ([key, item]) => `\n${inner}${isList ? "" : `${JSON.stringify(key)}: `}${printed(item, inner)}`,
  );
  const content = items.length === 0 ? "" : `${items.join(",")}\n${indent}`;
  return isList ? `[${content}]` : `{${content}}`;
}
