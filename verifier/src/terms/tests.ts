// Each test that a constraint can name: its operands, what passes it, and when it is narrower than another.

import { sized } from "../json/shape.ts";
import { type Argument, isObject, type Json } from "../json/value.ts";
import { isAmount } from "./amounts.ts";
import { entryIsWithin, readEntry, runsOnly } from "./commands.ts";
import * as exclusions from "./exclusions.ts";
import { globIsWithin, matchesAnyGlob } from "./globs.ts";
import { isAtAnyDomain, isAtAnyHost, isDomainOperand, isHostOperand, standsFor } from "./hosts.ts";
import { compare, decimal, decimalOf, nearestDouble } from "./numbers.ts";
import { isUnderAny, readPath } from "./paths.ts";

/** `Operand` is the type that `isOperand` establishes, and on which the other two methods rely. */
export interface Test<Operand = Json> {
  hasVersion2?: boolean;
  operandCount?: [least: number, most: number];
  isOperand(operand: Json, version: number): boolean;
  passes(value: Argument, operands: Operand[], version: number): boolean;
  /** Whether a token's operands are no wider than those of its parent, which has this version of the same test. */
  narrows?(own: Operand[], parents: Operand[], version: number): boolean;
  bound?: { upper: boolean; strict: boolean };
}

type TextCheck = (text: string, version: number) => boolean;

const isOperandText = sized(1, 4096);

function sameValue(a: Argument, b: Argument | undefined): boolean {
  if (b === undefined) return false;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameValue(item, b[i]));
  if (isObject(a)) {
    if (!isObject(b) || Object.keys(a).length !== Object.keys(b).length) return false;
    return Object.entries(a).every(([key, item]) => Object.hasOwn(b, key) && sameValue(item, b[key]));
  }
  const [x, y] = [decimalOf(a), decimalOf(b)];
  return x && y ? compare(x, y) === 0 : a === b;
}

function bound(upper: boolean, strict: boolean): Test<string> {
  function keeps(value: Argument, operand: string): boolean {
    const number = decimalOf(value);
    const order = number && compare(number, decimal(operand));
    return order !== null && (order === 0 ? !strict : order < 0 === upper);
  }
  return {
    bound: { upper, strict },
    hasVersion2: true,
    operandCount: [1, 1],
    isOperand: (operand) =>
      typeof operand === "string" && operand !== "-0" && isAmount(operand.replace(/^-/, "")),
    passes: (value, operands, version) =>
      operands.some(
        (operand) => keeps(value, operand) && (version === 1 || keeps(nearestDouble(value), operand)),
      ),
  };
}

function onText(
  isOperand: TextCheck,
  passes: (text: string, operands: string[], version: number) => boolean,
  isWithin: (narrower: string, wider: string, version: number) => boolean,
): Test<string> {
  return {
    isOperand: (operand, version) => isOperandText(operand) && isOperand(operand, version),
    passes: (value, operands, version) => exclusions.isShortText(value) && passes(value, operands, version),
    narrows: (own, parents, version) =>
      own.every((inner) => parents.some((outer) => isWithin(inner, outer, version))),
  };
}

const includesAll = (values: Json[], wanted: Json[]) =>
  wanted.every((a) => values.some((b) => sameValue(a, b)));

function textExclusion(
  isOperand: TextCheck,
  isOutside: (text: string, operand: string) => boolean,
): Test<string> {
  return {
    isOperand: (operand, version) => isOperandText(operand) && isOperand(operand, version),
    passes: (value, operands) =>
      exclusions.isShortText(value) && operands.every((operand) => isOutside(value, operand)),
    narrows: includesAll,
  };
}

const isFolder: TextCheck = (text, version) => readPath(text, version) !== null;
const folderIsWithin = (narrower: string, wider: string, version: number) =>
  isUnderAny(narrower, [wider], version);
const nameIsWithin = (narrower: string, wider: string) => standsFor(wider, narrower);

const tests = {
  oneOf: {
    isOperand: () => true,
    passes: (value, operands) => operands.some((operand) => sameValue(value, operand)),
  },
  atMost: bound(true, false),
  below: bound(true, true),
  atLeast: bound(false, false),
  above: bound(false, true),
  under: { ...onText(isFolder, isUnderAny, folderIsWithin), hasVersion2: true },
  glob: { ...onText(() => true, matchesAnyGlob, globIsWithin), hasVersion2: true },
  host: onText(isHostOperand, isAtAnyHost, nameIsWithin),
  domain: onText(isDomainOperand, isAtAnyDomain, nameIsWithin),
  runs: onText((text) => readEntry(text) !== null, runsOnly, entryIsWithin),
  only: {
    operandCount: [0, 256],
    isOperand: isOperandText,
    passes: (value, operands) => isObject(value) && Object.keys(value).every((key) => operands.includes(key)),
    narrows: (own, parents) => includesAll(parents, own),
  },
  notOneOf: {
    isOperand: exclusions.isExcludedValue,
    passes: (value, operands) => operands.every((operand) => exclusions.isOutsideValue(value, operand)),
    narrows: includesAll,
  },
  notUnder: textExclusion(exclusions.isExcludedFolder, exclusions.isOutsideFolder),
  notGlob: textExclusion(exclusions.isExcludedGlob, exclusions.isOutsideGlob),
  notHost: textExclusion(isDomainOperand, exclusions.isOutsideHost),
  notDomain: textExclusion(isDomainOperand, exclusions.isOutsideDomain),
} satisfies Record<string, Test>;

export type TestName = keyof typeof tests;
export const TESTS: Record<TestName, Test> = tests;
