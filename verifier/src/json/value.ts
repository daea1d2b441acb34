// JSON values, as the strict reader gives them.

export type Json = null | boolean | number | string | Json[] | JsonObject;

/** It has no prototype, so `__proto__` and `constructor` are keys like any other. */
export interface JsonObject {
  [key: string]: Json;
}

/** A number as it was written. Only the text of a `{salt, text}` envelope is read so. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A call's arguments, or a part of them. */
export type Argument = null | boolean | number | string | ExactNumber | Argument[] | ArgumentObject;

export interface ArgumentObject {
  [key: string]: Argument;
}

export function isObject(value: Json | undefined): value is JsonObject;
export function isObject(value: unknown): value is ArgumentObject;
export function isObject(value: unknown): boolean {
  return (
    typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber)
  );
}

/** A copy of an object that lacks some of its keys. */
export function without(object: object, ...keys: string[]): JsonObject {
  const copy: JsonObject = Object.create(null);
  for (const [key, value] of Object.entries(object)) {
    if (!keys.includes(key)) copy[key] = value;
  }
  return copy;
}
