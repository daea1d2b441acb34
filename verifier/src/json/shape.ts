// Shapes say which fields and types a document has. They only test a value and never copy it, so what is judged is
// always the very value that is hashed.

import { isObject } from "./value.ts";

export type Shape<T> = (value: unknown) => value is T;

/** The type of the values that have a shape. */
export type Shaped<S> = S extends Shape<infer T> ? T : never;

type Fields = Record<string, Shape<unknown>>;
type ObjectOf<Required extends Fields, Optional extends Fields> = {
  [K in keyof Required]: Shaped<Required[K]>;
} & {
  [K in keyof Optional]?: Shaped<Optional[K]>;
};

export const text = (value: unknown): value is string => typeof value === "string";
export const number = (value: unknown): value is number => typeof value === "number";
export const boolean = (value: unknown): value is boolean => typeof value === "boolean";
export const anything = (value: unknown): value is unknown => value !== undefined;

/** A shape with a further condition. */
export function where<T>(shape: Shape<T>, holds: (value: T) => boolean): Shape<T> {
  return (value): value is T => shape(value) && holds(value);
}

export function oneOf<const T extends string>(...choices: T[]): Shape<T> {
  return (value): value is T => choices.includes(value as T);
}

/** A whole number that is less than 2^53 in size, and so exact. */
export function whole(least = -Infinity, most = Infinity): Shape<number> {
  return where(number, (value) => Number.isSafeInteger(value) && least <= value && value <= most);
}

/** Text of so many code points. */
export function sized(least: number, most: number): Shape<string> {
  return where(
    text,
    (value) => value.length >= least && value.length <= 2 * most && [...value].length <= most,
  );
}

/** So many hex digits, in lower case. */
export function hex(digits: number): Shape<string> {
  return where(text, (value) => value.length === digits && /^[0-9a-f]*$/.test(value));
}

export function list<T>(item: Shape<T>, least = 0, most = Infinity): Shape<T[]> {
  return (value): value is T[] =>
    Array.isArray(value) &&
    least <= value.length &&
    value.length <= most &&
    value.every((each) => item(each));
}

/** An object with these fields, and any others. An optional field may be absent, but not `null`. */
export function open<Required extends Fields, Optional extends Fields = Record<never, never>>(
  required: Required,
  optional?: Optional,
): Shape<ObjectOf<Required, Optional>> {
  const needed = Object.entries(required);
  const allowed = Object.entries(optional ?? {}) as [string, Shape<unknown>][];
  return (value): value is ObjectOf<Required, Optional> =>
    isObject(value) &&
    needed.every(([key, shape]) => shape(value[key])) &&
    allowed.every(([key, shape]) => value[key] === undefined || shape(value[key]));
}

/** Either `open` or `closed`. */
export type ObjectShape = typeof open;

/** An object with these fields, and no others. */
export function closed<Required extends Fields, Optional extends Fields = Record<never, never>>(
  required: Required,
  optional?: Optional,
): Shape<ObjectOf<Required, Optional>> {
  const known = new Set(Object.keys({ ...required, ...optional }));
  return where(open(required, optional), (value) => Object.keys(value).every((key) => known.has(key)));
}
