// Lets the tests in tests/interop compare single functions with other implementations.
// The input is a list of [question, ...arguments], and the output is the list of answers.

import { readFileSync } from "node:fs";
import { verifyEd25519 } from "../src/crypto/ed25519.ts";
import { parseExactJson } from "../src/json/parse.ts";
import { open, where } from "../src/json/shape.ts";
import { type Constraint, constraintFields, constraintHolds, operandsFit } from "../src/terms/constraints.ts";
import { constraintImplies } from "../src/terms/narrowing.ts";

const bytes = (hex: string) => Buffer.from(hex, "hex");

const questions = {
  verifies: (key: string, message: string, signature: string) =>
    verifyEd25519(bytes(key), bytes(message), bytes(signature)),
  isWellFormed: where(constraintFields(open), operandsFit),
  holds: (constraint: Constraint, text: string) => constraintHolds(constraint, parseExactJson(text)),
  implies: constraintImplies,
};

const asked: [keyof typeof questions, ...unknown[]][] = JSON.parse(readFileSync(0, "utf8"));
console.log(
  JSON.stringify(asked.map(([question, ...given]) => Reflect.apply(questions[question], null, given))),
);
