// A field is a list of steps from a call's arguments to some values. See "Fields" in docs/grant-format.md.

import { list, text } from "../json/shape.ts";
import { type Argument, isObject } from "../json/value.ts";
import { foldCase, isOld } from "./characters.ts";

const MAX_VALUES = 1000;

export const isField = list(text, 0, 64);

export function sameField(a: string[] = [], b: string[] = []): boolean {
  return a.length === b.length && a.every((step, i) => step === b[i]);
}

const folding = (key: string) => (isOld(key) ? foldCase(key).replace(/[_-]/g, "") : key);

function follow(step: string, value: Argument): Argument[] | null {
  if (step === "*") return Array.isArray(value) ? value : null;
  if (!isObject(value)) return null;
  const folded = folding(step);
  if (Object.keys(value).some((key) => key !== step && folding(key) === folded)) return null;
  return Object.hasOwn(value, step) ? [value[step] ?? null] : [];
}

/** The values of a field, or null if it cannot be read. */
export function readField(field: string[], args: Argument, optional = false): Argument[] | null {
  let values = [args];
  for (const step of field) {
    const next: Argument[] = [];
    for (const value of values) {
      const found = follow(step, value);
      if (!found || (found.length === 0 && !optional) || next.length + found.length > MAX_VALUES) return null;
      next.push(...found);
    }
    values = next;
  }
  return values;
}
