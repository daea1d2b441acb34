// The envelopes in which arguments are hashed, and the openings of private calls.

import { JsonError, parseExactJson } from "../json/parse.ts";
import { anything, closed, oneOf, type Shaped, text, where } from "../json/shape.ts";
import { type Argument, isObject } from "../json/value.ts";
import { hash } from "./signed.ts";

/** The value in an envelope, or `undefined` if it holds none that can be read. */
export function contentOf(envelope: unknown, key: "arguments" | "input" | "result"): Argument | undefined {
  if (!isObject(envelope) || envelope.salt === undefined || Object.keys(envelope).length !== 2)
    return undefined;
  if (!text(envelope.text)) return envelope[key];
  try {
    return parseExactJson(envelope.text);
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** The arguments in a payload. Where it holds none that can be read, they count as `null`. */
export const argumentsIn = (payload: unknown): Argument => contentOf(payload, "arguments") ?? null;

/** The arguments in the payload of a call under a private policy. */
export const privateCall = closed({ connector: text, tool: text, arguments: anything });

const opened = closed(
  { blinding: hash },
  { value: text, fields: closed({}, { resource: text, amount: text }) },
);

export const opening = closed({
  format: oneOf("pfc-opening/1"),
  opened: where(
    closed({}, { connector: opened, tool: opened, resource: opened, amount: opened, approved: opened }),
    (fields) => Object.keys(fields).length > 0,
  ),
});
export type Opened = Shaped<typeof opening>["opened"];
