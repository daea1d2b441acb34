// Numbers compared by their decimal value. An exponent may be huge, so no number is written out in full.

import { type Argument, ExactNumber } from "../json/value.ts";
import { trimEnd } from "./characters.ts";

/** The value is sign × 0.digits × 10^point. The digits neither start nor end with 0, and zero has none. */
export interface Decimal {
  sign: number;
  digits: string;
  point: bigint;
}

/** Reads a number that is written as in JSON. */
export function decimal(text: string): Decimal {
  const [mantissa = "", exponent = "0"] = text.replace(/^-/, "").split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const significant = (whole + fraction).replace(/^0+/, "");
  if (significant === "") return { sign: 0, digits: "", point: 0n };
  return {
    sign: text.startsWith("-") ? -1 : 1,
    digits: trimEnd(significant, (digit) => digit === "0"),
    point: BigInt(significant.length - fraction.length) + BigInt(exponent),
  };
}

/** The value of an argument, or null if it is no finite number. */
export function decimalOf(value: Argument): Decimal | null {
  if (value instanceof ExactNumber) return decimal(value.text);
  return Number.isFinite(value) ? decimal(String(value)) : null;
}

export function nearestDouble(value: Argument): number | null {
  if (value instanceof ExactNumber) return Number(value.text);
  return typeof value === "number" ? value : null;
}

/** Negative, zero or positive, as `a` is less than, equal to or greater than `b`. */
export function compare(a: Decimal, b: Decimal): number {
  if (a.sign !== b.sign) return a.sign - b.sign;
  if (a.point !== b.point) return a.point < b.point ? -a.sign : a.sign;
  if (a.digits !== b.digits) return a.digits < b.digits ? -a.sign : a.sign;
  return 0;
}
