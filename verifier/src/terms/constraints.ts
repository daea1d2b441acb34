// A constraint is a test that a call's arguments must pass. See docs/grant-format.md.

import { boolean, list, type ObjectShape, oneOf, type Shaped, text, whole } from "../json/shape.ts";
import type { Argument, Json } from "../json/value.ts";
import { isField, readField } from "./fields.ts";
import { TESTS, type TestName } from "./tests.ts";

const isJson = (value: unknown): value is Json => value !== undefined;

export const constraintFields = (object: ObjectShape) =>
  object(
    { test: oneOf(...(Object.keys(TESTS) as TestName[])), values: list(isJson, 0, 256) },
    { target: text, field: isField, optional: boolean, version: whole() },
  );

export type Constraint = Shaped<ReturnType<typeof constraintFields>>;

export function operandsFit({ test, values, version = 1 }: Constraint): boolean {
  const { hasVersion2, operandCount: [least, most] = [1, 256], isOperand } = TESTS[test];
  const counted = least <= values.length && values.length <= most;
  return (
    counted &&
    (version === 1 || (version === 2 && !!hasVersion2)) &&
    values.every((operand) => isOperand(operand, version))
  );
}

export function valuePasses({ test, values, version = 1 }: Constraint, value: Argument): boolean {
  return TESTS[test].passes(value, values, version);
}

export function constraintHolds(constraint: Constraint, args: Argument): boolean {
  const values = readField(constraint.field ?? [], args, constraint.optional);
  return values?.every((value) => valuePasses(constraint, value)) ?? false;
}
