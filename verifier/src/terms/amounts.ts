// Amounts have up to 40 digits before the point and 18 after it. They are added as whole units of 10^-18.

import type { Argument } from "../json/value.ts";
import { readField } from "./fields.ts";
import { type Decimal, decimal, decimalOf } from "./numbers.ts";

const WHOLE_DIGITS = 40n;
const FRACTION_DIGITS = 18n;

export function isAmount(value: unknown): value is string {
  return typeof value === "string" && /^(0|[1-9][0-9]{0,39})(\.[0-9]{0,17}[1-9])?$/.test(value);
}

const spareDigits = ({ digits, point }: Decimal) => FRACTION_DIGITS + point - BigInt(digits.length);
const fits = (number: Decimal) =>
  number.sign >= 0 && number.point <= WHOLE_DIGITS && spareDigits(number) >= 0n;
const units = (number: Decimal) => BigInt(number.digits) * 10n ** spareDigits(number);

export function amountUnits(amount: string): bigint {
  return units(decimal(amount));
}

/** The sum of a field's values in units, or null if that cannot be read as an amount. */
export function amountOfField(field: string[], args: Argument): bigint | null {
  const values = readField(field, args);
  if (!values) return null;
  let total = 0n;
  for (const number of values.map(decimalOf)) {
    if (!number || !fits(number)) return null;
    total += units(number);
  }
  return total < 10n ** (WHOLE_DIGITS + FRACTION_DIGITS) ? total : null;
}
