// Times are instants to the nanosecond. `Date.parse` is not used, since engines differ in what it accepts.

import { text, where } from "../json/shape.ts";

/** Nanoseconds since 1970. */
export type Instant = bigint;

export const MILLISECOND = 1_000_000n;
export const SECOND = 1000n * MILLISECOND;

const RFC_3339 =
  /^(\d{4})-(\d\d)-(\d\d)[Tt]([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d+))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$/;

function parse(time: string): Instant | null {
  const match = RFC_3339.exec(time);
  if (!match) return null;
  const part = (index: number) => Number(match[index] ?? 0);
  const date = new Date(0);
  date.setUTCFullYear(part(1), part(2) - 1, part(3));
  // A day that does not exist rolls over into another month.
  if (part(1) === 0 || date.getUTCMonth() !== part(2) - 1) return null;
  const offsetMinutes = (match[8] === "-" ? -1 : 1) * (part(9) * 60 + part(10));
  date.setUTCHours(part(4), part(5) - offsetMinutes, part(6));
  return BigInt(date.getTime()) * MILLISECOND + BigInt((match[7] ?? "").slice(0, 9).padEnd(9, "0"));
}

export const time = where(text, (value) => parse(value) !== null);

/** The instant of text that has the shape `time`. */
export function instant(time: string): Instant {
  const parsed = parse(time);
  if (parsed === null) throw new Error("A time was used before its shape was checked.");
  return parsed;
}

/** Rounds down, also before 1970. */
export function wholeMilliseconds(at: Instant): bigint {
  return (at < 0n ? at - MILLISECOND + 1n : at) / MILLISECOND;
}

export function earliest(first: Instant, ...others: Instant[]): Instant {
  let least = first;
  for (const other of others) if (other < least) least = other;
  return least;
}

export function latest(one: Instant, other: Instant): Instant {
  return one > other ? one : other;
}

export function showTime(at: Instant): string {
  return new Date(Number(wholeMilliseconds(at))).toJSON() ?? "a time beyond the calendar";
}
