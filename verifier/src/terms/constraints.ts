// A constraint is a test that a call's arguments must pass. See docs/grant-format.md.

import { boolean, list, oneOf, open, type Shaped, text, where, whole } from "../json/shape.ts";
import type { Argument, Json } from "../json/value.ts";
import { isField, readField } from "./fields.ts";
import { TESTS, type TestName } from "./tests.ts";

const isJson = (value: unknown): value is Json => value !== undefined;

const hasFields = open(
  { test: oneOf(...(Object.keys(TESTS) as TestName[])), values: list(isJson) },
  { target: text, field: isField, optional: boolean, version: whole(1, 2) },
);

export type Constraint = Shaped<typeof hasFields>;

export const isConstraint = where(hasFields, ({ test, values, version = 1 }) => {
  const { hasVersion2, operandCount: [least, most] = [1, 256], isOperand } = TESTS[test];
  const counted = least <= values.length && values.length <= most;
  return (
    counted && (version === 1 || !!hasVersion2) && values.every((operand) => isOperand(operand, version))
  );
});

export function valuePasses({ test, values, version = 1 }: Constraint, value: Argument): boolean {
  return TESTS[test].passes(value, values, version);
}

export function constraintHolds(constraint: Constraint, args: Argument): boolean {
  const values = readField(constraint.field ?? [], args, constraint.optional);
  return values?.every((value) => valuePasses(constraint, value)) ?? false;
}
