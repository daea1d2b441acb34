// The envelopes in which arguments are hashed, and the openings of private calls.

import { JsonError, parseExactJson } from "../json/parse.ts";
import { anything, closed, oneOf, type Shaped, text, where } from "../json/shape.ts";
import { type Argument, isObject } from "../json/value.ts";
import { hash } from "./signed.ts";

/** The arguments in a payload. Where it holds none that can be read, they count as `null`. */
export function argumentsIn(payload: unknown): Argument {
  if (!isObject(payload) || payload.salt === undefined || Object.keys(payload).length !== 2) return null;
  if (!text(payload.text)) return payload.arguments ?? null;
  try {
    return parseExactJson(payload.text);
  } catch (error) {
    if (error instanceof JsonError) return null;
    throw error;
  }
}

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
